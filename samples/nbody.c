/* A cloud of stars falling together under their own gravity.
 *
 *   nbody [BODIES [STEPS]]
 *
 * Every body attracts every other, and leapfrog steps move them. Nearly all the time goes into one
 * parallel loop a step. The check is that energy, momentum and angular momentum are conserved.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>

#include "sample.h"

#define USAGE "nbody [BODIES [STEPS]]"

static const double TIME_STEP = 0.001;
/* Added to each squared distance, so that close encounters need no shorter steps. */
static const double SOFTENING = 0.01;

struct vector {
  double x, y, z;
};

struct body {
  struct vector position, velocity, acceleration;
  double mass;
};

struct invariants {
  double kinetic, potential;
  struct vector momentum, angular_momentum;
};

/* a + factor * b */
static struct vector add(struct vector a, double factor, struct vector b) {
  return (struct vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static double dot(struct vector a, struct vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static struct vector cross(struct vector a, struct vector b) {
  return (struct vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static double distance(struct vector a, struct vector b) {
  struct vector difference = add(a, -1, b);
  return sqrt(dot(difference, difference));
}

/* A slowly turning cube of side 2 and mass about 1. */
static struct body *make_cloud(int n) {
  struct body *bodies = allocate(n, sizeof *bodies);
  for (int i = 0; i < n; i++) {
    struct vector at = {2 * scatter(4 * i) - 1, 2 * scatter(4 * i + 1) - 1, 2 * scatter(4 * i + 2) - 1};
    bodies[i].position = at;
    bodies[i].velocity = cross((struct vector){0, 0, 0.3}, at);
    bodies[i].mass = (0.5 + scatter(4 * i + 3)) / n;
  }
  return bodies;
}

static void attract(struct body *bodies, int n) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; i++) {
    struct vector sum = {0, 0, 0};
    /* A body's pull on itself is zero, so it need not be skipped. */
    for (int j = 0; j < n; j++) {
      struct vector towards = add(bodies[j].position, -1, bodies[i].position);
      double square = dot(towards, towards) + SOFTENING;
      sum = add(sum, bodies[j].mass / (square * sqrt(square)), towards);
    }
    bodies[i].acceleration = sum;
  }
}

static void advance(struct body *bodies, int n) {
  for (int i = 0; i < n; i++) {
    bodies[i].velocity = add(bodies[i].velocity, TIME_STEP / 2, bodies[i].acceleration);
    bodies[i].position = add(bodies[i].position, TIME_STEP, bodies[i].velocity);
  }
  attract(bodies, n);
  for (int i = 0; i < n; i++)
    bodies[i].velocity = add(bodies[i].velocity, TIME_STEP / 2, bodies[i].acceleration);
}

static struct invariants measure(const struct body *bodies, int n) {
  /* Summing in index order gives the same bits whichever thread took which body. */
  double *potential = allocate(n, sizeof *potential);
#pragma omp parallel for schedule(dynamic, 16)
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < i; j++) {
      struct vector towards = add(bodies[j].position, -1, bodies[i].position);
      sum -= bodies[j].mass / sqrt(dot(towards, towards) + SOFTENING);
    }
    potential[i] = bodies[i].mass * sum;
  }
  struct invariants total = {0};
  for (int i = 0; i < n; i++) {
    const struct body *body = &bodies[i];
    total.potential += potential[i];
    total.kinetic += body->mass * dot(body->velocity, body->velocity) / 2;
    total.momentum = add(total.momentum, body->mass, body->velocity);
    total.angular_momentum = add(total.angular_momentum, body->mass, cross(body->position, body->velocity));
  }
  free(potential);
  return total;
}

int main(int argc, char **argv) {
  expect_at_most(argc, 2, USAGE);
  int n = argument(argc, argv, 1, "BODIES", 3000, 2, 10000000, USAGE);
  int steps = argument(argc, argv, 2, "STEPS", 50, 1, 1000000000, USAGE);
  printf("nbody: %d bodies, %d steps\n", n, steps);
  struct body *bodies = make_cloud(n);

  double start = seconds();
  struct invariants before = measure(bodies, n);
  attract(bodies, n);
  int report_every = (steps + 9) / 10;
  for (int step = 1; step <= steps; step++) {
    advance(bodies, n);
    if (step % report_every == 0 || step == steps) {
      struct vector at = bodies[0].position;
      printf("step %d of %d: the first body is at %.12f %.12f %.12f\n", step, steps, at.x, at.y, at.z);
      fflush(stdout);
    }
  }
  struct invariants after = measure(bodies, n);
  fprintf(stderr, "time: %.3f s\n", seconds() - start);
  free(bodies);

  /* Against the energy that changed form, which in a short run is a small part of the whole. */
  double gained = after.kinetic - before.kinetic, lost = before.potential - after.potential;
  double scale = fabs(gained) + 1e-3 * fabs(before.potential);
  printf("kinetic energy %.12f, potential energy %.12f\n", after.kinetic, after.potential);
  int right = check("energy unaccounted for", fabs(gained - lost) / scale, 1e-2);
  right &= check("change of momentum", distance(before.momentum, after.momentum), 1e-9);
  right &= check("change of angular momentum", distance(before.angular_momentum, after.angular_momentum), 1e-9);
  return verdict(right);
}
