"""CmdStan: compiling a program once, sampling from it, and judging the draws."""
