/* A tree of small virtual functions: almost nothing but calls through pointers. */
#include <stdio.h>
#include <stdlib.h>

struct node {
  unsigned (*value)(const struct node *, unsigned);
  const struct node *left, *right;
};

static unsigned input(const struct node *node, unsigned x) { return x + !node->left; }
static unsigned sum(const struct node *node, unsigned x) {
  return node->left->value(node->left, x) + node->right->value(node->right, x + 1);
}
static unsigned product(const struct node *node, unsigned x) {
  return node->left->value(node->left, x) * (node->right->value(node->right, x) | 1);
}

static const struct node *tree(int depth) {
  struct node *node = calloc(1, sizeof *node);
  node->value = depth == 0 ? input : depth % 2 ? sum : product;
  if (depth > 0)
    node->left = tree(depth - 1), node->right = tree(depth - 1);
  return node;
}

int main(int argc, char **argv) {
  const struct node *root = tree(8);
  unsigned x = 1;
  for (int rounds = atoi(argv[argc - 1]); rounds > 0; rounds--)
    x += root->value(root, rounds);
  printf("%u\n", x);
}
