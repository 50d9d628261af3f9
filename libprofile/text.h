/* SPDX-License-Identifier: MIT */
/* Names that come from programs, made safe for a terminal. */
#ifndef LIBPROFILE_TEXT_H
#define LIBPROFILE_TEXT_H

#include <stdio.h>

/*
 * Prints @text with anything but printable ASCII and UTF-8 as \xNN, and returns
 * how many characters that made. With @out NULL it only counts them.
 */
int text_print(FILE *out, const char *text);

#endif /* LIBPROFILE_TEXT_H */
