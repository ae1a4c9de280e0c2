/* Each `parallel` directive is followed by its verdict: `yes`, or `no` and words of the reason. */
#define N 100
#define PARALLEL_FOR _Pragma("omp parallel for")
#define CLAUSE linear(k)

struct pair { double x, y[4]; };
double a[N], total;
int scratch;
#pragma omp threadprivate(scratch)
#pragma omp declare reduction(longest : struct pair : omp_out = omp_in.x > omp_out.x ? omp_in : omp_out)

void shapes(int n) {
#pragma omp parallel for // yes
  for (int i = 0; i < n; i++) a[i] = i;
#pragma omp parallel for simd schedule(guided, 3) if (n > 10) proc_bind(close) // yes
  for (long long i = 0; i < n; i++) a[i] = i;
#pragma omp parallel for collapse(2) schedule(static, 7), default(none) shared(a, n) // yes
  for (int i = 0; i < 10; i++)
    for (unsigned j = 0; j < n; j++) a[i * 10 + j] = i;
#pragma omp parallel sections // yes
  {
    a[0] = 1;
#pragma omp section
    a[1] = 2;
  }
  PARALLEL_FOR // yes
  for (int i = 0; i < n; i++) a[i] = i;
#pragma omp parallel // no: not a combined
  {
#pragma omp atomic
    total++;
#pragma omp for nowait
    for (int i = 0; i < n; i++) a[i] = i;
  }
#pragma omp parallel for num_threads(2) // no: num_threads
  for (int i = 0; i < n; i++) a[i] = i;
#pragma omp parallel for ordered // no: `ordered`
  for (int i = 0; i < n; i++) {
#pragma omp ordered
    total += i;
  }
#pragma omp parallel for copyin(scratch) // no: copyin
  for (int i = 0; i < n; i++) a[i] = i;
  int k = 0;
#pragma omp parallel for CLAUSE // no: `linear`
  for (int i = 0; i < n; i++) a[i] = k++;
}

void copies(int n, double scale, struct pair pair, double *out) {
  int i, last, count = 0, table[N] = {0}, sized[n];
  double sum = 0, temporary;
  sized[0] = 1;
#pragma omp parallel for firstprivate(n, scale, pair, table, out, sized) private(temporary) // yes
  for (i = 0; i < n; i++) {
    struct pair copy = pair;
    temporary = scale * copy.y[i % 4] + table[i] + sized[0];
    out[i] = temporary;
  }
#pragma omp parallel for reduction(+ : sum, table[0 : n]) lastprivate(last, i) firstprivate(scale) // yes
  for (i = 0; i < n; i++) sum += scale, table[i]++, last = i;
#pragma omp parallel for reduction(longest : pair) private(temporary) schedule(runtime) // yes
  for (i = 0; i < n; i++) pair.x = temporary = i;
#pragma omp parallel for firstprivate(count) // no: changes the firstprivate `count`
  for (i = 0; i < n; i++) a[i] = count++;
#pragma omp parallel for firstprivate(scale) schedule(dynamic) // no: changes the firstprivate `scale`
  for (i = 0; i < n; i++) a[i] = scale *= 2;
#pragma omp parallel for firstprivate(pair) // no: changes the firstprivate `pair`
  for (i = 0; i < n; i++) a[i] = pair.y[i % 4]++;
#pragma omp parallel for firstprivate(sized) // no: changes the firstprivate
  for (i = 0; i < n; i++) a[i] = sized[0]++;
#pragma omp parallel for firstprivate(out) // no: changes the firstprivate `out`
  for (i = 0; i < n; i++) *out++ = i;
#pragma omp parallel for default(firstprivate) // no: changes the firstprivate `count`
  for (i = 0; i < n; i++) out[i] = count++;
#pragma omp parallel sections firstprivate(count) // no: changes the firstprivate `count`
  {
    a[0] = count++;
  }
#pragma omp parallel for firstprivate(count) // no: address of the firstprivate `count`
  for (i = 0; i < n; i++) {
    int *alias = &count;
    a[i] = ++*alias;
  }
#pragma omp parallel for firstprivate(last) lastprivate(last) // no: both firstprivate and lastprivate
  for (i = 0; i < n; i++) a[i] = last;
#pragma omp parallel for lastprivate(conditional : last) // no: conditional
  for (i = 0; i < n; i++)
    if (a[i] > 0) last = i;
#pragma omp parallel for reduction(inscan, + : sum) // no: inscan
  for (i = 0; i < n; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    a[i] = sum;
  }
#pragma omp parallel for reduction(task, + : sum) // no: `task`
  for (i = 0; i < n; i++) sum += i;
}
