#pragma once

/*
 * Takes the words after `ctbpf`, up to the one that is being typed, and prints what that may
 * become. A single line ":files" leaves it to the shell.
 */
void complete(int count, char **words);
