#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Inserts the model's hooks into a QEMU 7.2 tree. usage: hooks.py SOURCE"""
import re
import sys
from pathlib import Path

BEFORE, AFTER = 0, 1

# Where to start looking, the first line from there that matches, which side
# of it, and our text.
Hook = tuple[str, str, int, str]

HOOKS: dict[str, list[Hook]] = {
    "meson.build": [("", r"subdir\('tcg'\)", AFTER, "subdir('vpmu')")],
    "helper.h": [("", r"rdpmc", AFTER, '#include "vpmu/helper.h"')],
    "cpu.h": [
        ("", r"cpu-float\.h", AFTER, '#include "vpmu/hooks.h"'),
        ("", r"end_reset_fields", BEFORE, "    struct vpmu_tally tally;"),
        (r"^struct ArchCPU", r" env;", AFTER,
         "    char *pmu_model;\n    struct vpmu *vpmu;"),
    ],
    "cpu.c": [
        (r"void x86_cpu_reset\(", r"end_reset_fields", AFTER,
         "    vpmu_reset(env);"),
        ("", r" x86_cpu_properties\[\]", AFTER,
         '    DEFINE_PROP_STRING("pmu-model", X86CPU, pmu_model),'),
    ],
    "tcg/misc_helper.c": [
        (r"helper_cpuid\(", r"= eax;", BEFORE,
         "    vpmu_cpuid(env, &eax, &ebx, &ecx, &edx);"),
        # A CPU that spins gives way, since the one that it waits for may need its core.
        (r"helper_pause\(", r"do_pause", BEFORE,
         "    static __thread unsigned int spins;\n"
         "    if (++spins % 64 == 0) { g_thread_yield(); }"),
    ],
    # Any CPU gets here, and stock QEMU's write can undo one of the first CPU's own.
    "tcg/sysemu/fpu_helper.c": [
        (r"void cpu_clear_ignne\(", r"hflags2 &=", BEFORE,
         "    if (!(env->hflags2 & HF2_IGNNE_MASK)) { return; }"),
    ],
    "tcg/sysemu/misc_helper.c": [
        (r"helper_wrmsr\(", r"switch", BEFORE,
         "    if (vpmu_wrmsr(env, val, GETPC())) { return; }"),
        (r"helper_rdmsr\(", r"switch", BEFORE,
         "    if (vpmu_rdmsr(env)) { return; }"),
    ],
    "tcg/seg_helper.c": [
        (r"void do_interrupt_all\(", r"\*env =", AFTER,
         "    vpmu_interrupt(env, !is_int && !is_hw);"),
    ],
    "tcg/tcg-cpu.c": [
        (r"void x86_restore_state_to_opc\(", r"^$", AFTER,
         "    vpmu_abandon(&env->tally);"),
    ],
    "tcg/translate.c": [
        ("", r"^\} DisasContext;", AFTER, '#include "vpmu/translate.c.inc"'),
        (r"void gen_repz\(", r"-cur_insn_len", BEFORE,
         "    vpmu_gen_repeat();"),
        (r"void gen_repz2\(", r"-cur_insn_len", BEFORE,
         "    vpmu_gen_repeat();"),
        ("", r"case 0xcc: /\* int3", AFTER,
         "        gen_update_cc_op(s);\n        gen_update_eip_cur(s);\n"
         "        gen_helper_vpmu_confirm_int3(cpu_env, "
         "cur_insn_len_i32(s));"),
        # The helpers read the flags, which stock QEMU leaves out of date.
        ("", r"case 1: /\* CMPXCHG8, CMPXCHG16", AFTER,
         "            gen_update_cc_op(s);"),
        (r"case 0x1a2:", r"gen_helper_cpuid", BEFORE,
         "        vpmu_gen_cpuid(s);"),
        ("", r"case 0x133:", AFTER,
         "        if (vpmu_gen_rdpmc(cpu)) { break; }"),
        (r"void i386_tr_translate_insn\(", r"disas_insn", BEFORE,
         "    vpmu_gen_start(dc);"),
        (r"void i386_tr_translate_insn\(", r"disas_insn", AFTER,
         "        vpmu_gen_end(dc, cpu);"),
    ],
}


def find(path: Path, lines: list[str], pattern: str, start: int) -> int:
    for number in range(start, len(lines)):
        if re.search(pattern, lines[number]):
            return number
    sys.exit(f"{path}: no line matches {pattern}")


def insert(path: Path, hooks: list[Hook]) -> None:
    """Starts from a copy of QEMU's own file, so that it can run again."""
    stock = path.with_name(path.name + ".stock")
    if not stock.exists():
        stock.write_bytes(path.read_bytes())
    lines = stock.read_text().split("\n")
    for scope, anchor, side, text in hooks:
        start = find(path, lines, scope, 0)
        lines.insert(find(path, lines, anchor, start) + side, text)
    if path.read_text() != "\n".join(lines):
        path.write_text("\n".join(lines))


def main() -> None:
    for name, hooks in HOOKS.items():
        insert(Path(sys.argv[1], "target/i386", name), hooks)


if __name__ == "__main__":
    main()
