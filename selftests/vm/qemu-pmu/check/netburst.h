/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef NETBURST_H
#define NETBURST_H

/* Labels in the loop of netburst.c: the instruction after each event. */
extern char after_load[], after_store[], after_x87[], after_sse[];

#endif
