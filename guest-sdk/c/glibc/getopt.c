/* getopt and getopt_long with GNU's rules: options may follow operands, which are moved behind them. */
#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weak char *optarg;
weak int optind = 1, opterr = 1, optopt = '?';
/* musl's header declares it, so a portable program may set it to begin again. */
weak int optreset;

/* The result for a word with one dash that turns out to hold short options. */
enum { NOT_LONG = -2 };

struct call {
  int count;
  char **words;
  const char *letters;
  const struct option *options;
  int *index;
  bool takes_one_dash, is_posix;
};

static struct {
  bool has_begun;
  enum { MOVE_OPERANDS, STOP_AT_OPERAND, RETURN_OPERANDS } order;
  /* The short options that remain in the current word. */
  char *cluster;
  /* The operands that have been passed over. */
  int first_operand, end_of_operands;
  int culprit;
} scan;

static bool complains(const struct call *call) { return opterr && *call->letters != ':'; }

__attribute__((format(printf, 2, 3))) static void complain(const struct call *call, const char *format, ...) {
  va_list list;
  va_start(list, format);
  if (complains(call))
    vfprintf(stderr, format, list);
  va_end(list);
}

static int missing_argument(const struct call *call) { return *call->letters == ':' ? ':' : '?'; }

static bool is_operand(const char *word) { return word[0] != '-' || !word[1]; }

static void reverse(char **first, char **end) {
  while (first < --end) {
    char *word = *first;
    *first++ = *end, *end = word;
  }
}

/* Moves the operands that have been passed over behind the options that have been read since. */
static void gather_operands(char **words) {
  reverse(words + scan.first_operand, words + scan.end_of_operands);
  reverse(words + scan.end_of_operands, words + optind);
  reverse(words + scan.first_operand, words + optind);
  scan.first_operand += optind - scan.end_of_operands;
  scan.end_of_operands = optind;
}

static bool mean_the_same(const struct call *call, const struct option *a, const struct option *b) {
  return a == b || (!call->takes_one_dash && a->has_arg == b->has_arg && a->flag == b->flag && a->val == b->val);
}

/* Finds the option that `name` is or begins. */
static const struct option *look_up(const struct call *call, const char *name, size_t length, bool *is_ambiguous) {
  const struct option *found = NULL;
  *is_ambiguous = false;
  for (const struct option *option = call->options; option->name; option++) {
    if (strncmp(option->name, name, length))
      continue;
    if (!option->name[length])
      return *is_ambiguous = false, option;
    found = found ? found : option;
    *is_ambiguous |= !mean_the_same(call, found, option);
  }
  return found;
}

static int read_long(const struct call *call, const char *dashes, char *name) {
  const char *program = call->words[0];
  size_t length = strcspn(name, "=");
  bool is_ambiguous;
  const struct option *found = look_up(call, name, length, &is_ambiguous);
  if (!found && !dashes[1] && strchr(call->letters, *name))
    return NOT_LONG;
  optind++;
  if (is_ambiguous) {
    complain(call, "%s: option '%s%s' is ambiguous; possibilities:", program, dashes, name);
    for (const struct option *option = found; option->name; option++)
      if (!strncmp(option->name, name, length) && (option == found || !mean_the_same(call, found, option)))
        complain(call, " '%s%s'", dashes, option->name);
    complain(call, "\n");
  } else if (!found) {
    complain(call, "%s: unrecognized option '%s%s'\n", program, dashes, name);
  }
  if (is_ambiguous || !found)
    return scan.culprit = 0, '?';

  if (name[length] && found->has_arg == no_argument) {
    complain(call, "%s: option '%s%s' doesn't allow an argument\n", program, dashes, found->name);
    return scan.culprit = found->val, '?';
  }
  if (!name[length] && found->has_arg == required_argument && optind == call->count) {
    complain(call, "%s: option '%s%s' requires an argument\n", program, dashes, found->name);
    return scan.culprit = found->val, missing_argument(call);
  }
  optarg = name[length] ? name + length + 1 : found->has_arg == required_argument ? call->words[optind++] : NULL;
  if (call->index)
    *call->index = found - call->options;
  if (found->flag)
    *found->flag = found->val;
  return found->flag ? 0 : found->val;
}

static int read_short(struct call *call) {
  char letter = *scan.cluster++, *rest = scan.cluster;
  const char *entry = letter == ':' || letter == ';' ? NULL : strchr(call->letters, letter);
  optind += !*rest;
  if (!entry) {
    complain(call, "%s: invalid option -- '%c'\n", call->words[0], letter);
    return scan.culprit = letter, '?';
  }
  /* With `W;` among the letters, `-W name` means `--name`. */
  bool names_long = letter == 'W' && entry[1] == ';' && call->options;
  if (entry[1] != ':' && !names_long)
    return letter;
  scan.cluster = NULL;
  if (!*rest && !names_long && entry[2] == ':')
    return letter;
  if (!*rest && optind == call->count) {
    complain(call, "%s: option requires an argument -- '%c'\n", call->words[0], letter);
    return scan.culprit = letter, missing_argument(call);
  }
  char *argument = *rest ? rest : call->words[optind];
  call->takes_one_dash = false;
  if (names_long)
    return read_long(call, "-W ", argument);
  optarg = argument;
  optind++;
  return letter;
}

/* Moves on to the next word that is to be read. Returns false if none remains, with optind at the first operand. */
static bool find_word(const struct call *call) {
  /* The program may have moved optind back. */
  if (scan.end_of_operands > optind)
    scan.end_of_operands = optind;
  if (scan.first_operand > optind)
    scan.first_operand = optind;
  if (optind > call->count)
    return false;
  if (scan.order == MOVE_OPERANDS) {
    gather_operands(call->words);
    while (optind < call->count && is_operand(call->words[optind]))
      scan.end_of_operands = ++optind;
  }
  if (optind < call->count && !strcmp(call->words[optind], "--")) {
    optind++;
    gather_operands(call->words);
    optind = scan.end_of_operands = call->count;
  }
  if (optind < call->count)
    return true;
  if (scan.first_operand != scan.end_of_operands)
    optind = scan.first_operand;
  return false;
}

static int read_option(struct call *call) {
  if (scan.cluster && *scan.cluster)
    return read_short(call);
  if (!find_word(call))
    return -1;
  char *word = call->words[optind];
  if (is_operand(word))
    return scan.order == STOP_AT_OPERAND ? -1 : (optarg = word, optind++, 1);
  if (call->options && word[1] == '-')
    return read_long(call, "--", word + 2);
  if (call->takes_one_dash && call->options && (word[2] || !strchr(call->letters, word[1]))) {
    int result = read_long(call, "-", word + 1);
    if (result != NOT_LONG)
      return result;
  }
  scan.cluster = word + 1;
  return read_short(call);
}

static int next_option(struct call call) {
  if (call.count < 1)
    return -1;
  char mode = *call.letters;
  call.letters += mode == '+' || mode == '-';
  if (!optind || optreset || !scan.has_begun) {
    bool stops = mode == '+' || call.is_posix || getenv("POSIXLY_CORRECT");
    scan.order = mode == '-' ? RETURN_OPERANDS : stops ? STOP_AT_OPERAND : MOVE_OPERANDS;
    scan.first_operand = scan.end_of_operands = optind += !optind;
    scan.has_begun = true, scan.cluster = NULL, optreset = 0;
  }
  optarg = NULL;
  int result = read_option(&call);
  optopt = scan.culprit;
  return result;
}

weak int getopt(int count, char *const words[], const char *letters) {
  return next_option((struct call){count, (char **)words, letters});
}

weak int __posix_getopt(int count, char *const words[], const char *letters) {
  return next_option((struct call){count, (char **)words, letters, .is_posix = true});
}

weak int getopt_long(int count, char *const *words, const char *letters, const struct option *options, int *index) {
  return next_option((struct call){count, (char **)words, letters, options, index});
}

weak int getopt_long_only(int count, char *const *words, const char *letters, const struct option *options,
                          int *index) {
  return next_option((struct call){count, (char **)words, letters, options, index, .takes_one_dash = true});
}
