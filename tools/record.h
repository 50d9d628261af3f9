/* SPDX-License-Identifier: MIT */
/* What "pmusamp record" says, on standard error. */
#ifndef TOOLS_RECORD_H
#define TOOLS_RECORD_H

#include "record/recorder.h"

/* These two do nothing unless the recorder is in a terminal's foreground. */
void record_show_progress(const struct recorder *recorder);
void record_hide_progress(void);

/* What was recorded, unless @quiet; then what went wrong, with the cure. */
void record_summarise(const struct recorder *recorder, bool quiet);
/* In its place, after a failure that came when there was a file. */
void record_say_what_is_left(const struct recorder *recorder);

#endif /* TOOLS_RECORD_H */
