/* SPDX-License-Identifier: MIT */
/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

int annotate_main(int argc, char **argv);
int ctl_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int list_main(int argc, char **argv);
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);
int stat_main(int argc, char **argv);

#endif /* TOOLS_COMMANDS_H */
