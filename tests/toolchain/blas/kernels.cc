// Rove's kernels, buffers and teams, in all four types, against plain loops. The elements are small integers, so every
// order of summing gives the same, exact result. The sizes cross the edges of vectors, tiles and blocks.
#include <cblas.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <vector>

#define CHECK(condition) ((condition) || (std::printf("line %d, %s\n", __LINE__, __PRETTY_FUNCTION__), std::exit(1), 0))

template <class T> using Real = decltype(std::abs(T()));
template <class T> constexpr bool is_complex = sizeof(T) != sizeof(Real<T>);

template <class T> T conjugate(T value) {
    if constexpr (is_complex<T>)
        return std::conj(value);
    return value;
}

// CBLAS takes a complex scalar by its address.
template <class T> auto scalar(const T &value) {
    if constexpr (is_complex<T>)
        return &value;
    else
        return value;
}

template <class T> T make(int real, int imaginary) {
    if constexpr (is_complex<T>)
        return T(real, imaginary);
    return T(real);
}

template <class T, class S, class D, class C, class Z> auto choose(S s, D d, C c, Z z) {
    if constexpr (std::is_same_v<T, float>)
        return s;
    else if constexpr (std::is_same_v<T, double>)
        return d;
    else if constexpr (std::is_same_v<T, std::complex<float>>)
        return c;
    else
        return z;
}
#define OF(s, d, c, z) choose<T>(cblas_##s, cblas_##d, cblas_##c, cblas_##z)
#define BLAS(name) OF(s##name, d##name, c##name, z##name)

// With a gap after each column, which no routine may change. A vector with an increment is a row.
template <class T> struct Matrix {
    int rows, columns, ld;
    std::vector<T> all;

    Matrix(int rows, int columns, int gap = 1) : rows(rows), columns(columns), ld(rows + gap), all(ld * columns + 1) {
        for (T &element : all)
            element = make<T>(std::rand() % 5 - 2, std::rand() % 5 - 2);
    }
    T &operator()(int i, int j) { return all[i + j * ld]; }
    T *data() { return all.data(); }
    bool operator==(const Matrix &other) const { return all == other.all; }

    template <class F> void each(F visit) {
        for (int j = 0; j < columns; j++)
            for (int i = 0; i < rows; i++)
                visit(i, j, (*this)(i, j));
    }
    Matrix operated(CBLAS_TRANSPOSE operation) {
        if (operation == CblasNoTrans)
            return *this;
        Matrix result(columns, rows);
        each([&](int i, int j, T value) { result(j, i) = operation == CblasConjTrans ? conjugate(value) : value; });
        return result;
    }
};

const CBLAS_TRANSPOSE operations[] = {CblasNoTrans, CblasTrans, CblasConjTrans};
const CBLAS_UPLO triangles[] = {CblasUpper, CblasLower};
const CBLAS_UPLO whole = CBLAS_UPLO(0);
bool is_in(CBLAS_UPLO part, int i, int j) { return part == whole || (part == CblasUpper ? i <= j : i >= j); }

template <class T> Matrix<T> product(T alpha, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c, CBLAS_UPLO part = whole) {
    c.each([&](int i, int j, T &element) {
        if (!is_in(part, i, j))
            return;
        T sum = 0;
        for (int l = 0; l < a.columns; l++)
            sum += a(i, l) * b(l, j);
        element = alpha * sum + (beta == T(0) ? T(0) : beta * element);
    });
    return c;
}

template <class T> Matrix<T> hermitian(Matrix<T> a, CBLAS_UPLO stored) {
    a.each([&](int i, int j, T &it) { it = i == j ? std::real(it) : is_in(stored, i, j) ? it : conjugate(a(j, i)); });
    return a;
}

template <class T> void level_1(int n, int increment) {
    const T alpha = make<T>(2, -3);
    Matrix<T> x(1, n, increment - 1), y(1, n, increment - 1), expected = y;
    T plain = 0, conjugated = 0, result;
    Real<T> sizes = 0, squares = 0, largest = -1;
    size_t position = 0;
    if (n > 0)
        x(0, std::rand() % n) = x(0, std::rand() % n) = make<T>(-7, 1);
    x.each([&](int, int j, T value) {
        Real<T> size = std::abs(std::real(value)) + std::abs(std::imag(value));
        plain += value * y(0, j), conjugated += conjugate(value) * y(0, j), sizes += size, squares += std::norm(value);
        if (size > largest)
            largest = size, position = j;
        expected(0, j) = alpha * (y(0, j) + alpha * value);
    });
    if constexpr (is_complex<T>) {
        OF(sdot, ddot, cdotc_sub, zdotc_sub)(n, x.data(), increment, y.data(), increment, &result);
        CHECK(result == conjugated);
        auto [real, imaginary] = OF(sdot, ddot, cdotu, zdotu)(n, x.data(), increment, y.data(), increment);
        result = T(real, imaginary);
    } else {
        result = OF(sdot, ddot, cdotu, zdotu)(n, x.data(), increment, y.data(), increment);
    }
    CHECK(result == plain);
    CHECK(OF(sasum, dasum, scasum, dzasum)(n, x.data(), increment) == sizes);
    CHECK(OF(snrm2, dnrm2, scnrm2, dznrm2)(n, x.data(), increment) == std::sqrt(squares));
    CHECK(OF(isamax, idamax, icamax, izamax)(n, x.data(), increment) == position);
    BLAS(axpy)(n, scalar(alpha), x.data(), increment, y.data(), increment);
    BLAS(scal)(n, scalar(alpha), y.data(), increment);
    CHECK(y == expected);

    Matrix<T> old_x = x, old_y = y;
    OF(srot, drot, csrot, zdrot)(n, x.data(), increment, y.data(), increment, 2, 3);
    BLAS(swap)(n, x.data(), increment, y.data(), increment);
    BLAS(copy)(n, x.data(), -increment, expected.data(), increment);
    y.each([&](int, int j, T value) {
        CHECK(value == T(2) * old_x(0, j) + T(3) * old_y(0, j) && x(0, j) == T(2) * old_y(0, j) - T(3) * old_x(0, j));
        CHECK(expected(0, n - 1 - j) == x(0, j));
    });
}

template <class T> void extreme_values() {
    using Limits = std::numeric_limits<Real<T>>;
    for (Real<T> unit : {Limits::denorm_min(), Limits::min(), std::ldexp(Real<T>(1), Limits::max_exponent - 4)}) {
        std::vector<T> x(25, unit);
        CHECK(OF(snrm2, dnrm2, scnrm2, dznrm2)(x.size(), x.data(), 1) == 5 * unit);
        T a = 3 * unit, b = 4 * unit, sine;
        Real<T> cosine;
        BLAS(rotg)(&a, &b, &cosine, &sine);
        CHECK(a == T(5 * unit) && cosine == Real<T>(0.6) && sine == T(Real<T>(0.8)));
    }
    const T zero = 0, one = 1;
    std::vector<T> x(40, 1), y(40, Limits::quiet_NaN());
    x[3] = Limits::quiet_NaN(), x[20] = 2;
    CHECK(OF(isamax, idamax, icamax, izamax)(x.size(), x.data(), 1) == 20);
    CHECK(OF(isamax, idamax, icamax, izamax)(x.size() - 3, &x[3], 1) == 0);
    // A beta of zero means that the result is unset, but scal only multiplies.
    BLAS(gemm)(CblasColMajor, CblasNoTrans, CblasNoTrans, 3, 3, 1, scalar(one), &x[4], 3, &x[4], 1, scalar(zero), &y[0],
               3);
    BLAS(gemv)(CblasColMajor, CblasNoTrans, 3, 1, scalar(one), &x[4], 3, &x[4], 1, scalar(zero), &y[9], 1);
    BLAS(scal)(y.size() - 12, scalar(zero), &y[12], 1);
    for (size_t i = 0; i < y.size(); i++)
        CHECK(i < 12 ? y[i] == one : y[i] != y[i]);
}

template <class T> void level_2(int m, int n, int increment) {
    const T alpha = make<T>(2, -3), beta = make<T>(-1, 2);
    for (auto operation : operations) {
        Matrix<T> a(m, n), transposed = a.operated(operation).operated(CblasTrans);
        Matrix<T> x(1, transposed.rows, increment - 1), y(1, transposed.columns, increment - 1), by_rows = y;
        auto expected = product(alpha, x, transposed, beta, y);
        BLAS(gemv)(CblasColMajor, operation, m, n, scalar(alpha), a.data(), a.ld, x.data(), x.ld, scalar(beta),
                   y.data(), y.ld);
        a = a.operated(CblasTrans);
        BLAS(gemv)(CblasRowMajor, operation, m, n, scalar(alpha), a.data(), a.ld, x.data(), x.ld, scalar(beta),
                   by_rows.data(), y.ld);
        CHECK(y == expected && by_rows == expected);
    }
    for (auto stored : triangles) {
        Matrix<T> a(m, m), x(1, m, increment - 1), y(1, m, increment - 1), by_rows = y;
        auto expected = product(alpha, x, hermitian(a, stored).operated(CblasTrans), beta, y);
        auto routine = OF(ssymv, dsymv, chemv, zhemv);
        routine(CblasColMajor, stored, m, scalar(alpha), a.data(), a.ld, x.data(), x.ld, scalar(beta), y.data(), y.ld);
        a = a.operated(CblasTrans);
        routine(CblasRowMajor, stored, m, scalar(alpha), a.data(), a.ld, x.data(), x.ld, scalar(beta), by_rows.data(),
                y.ld);
        CHECK(y == expected && by_rows == expected);
    }
}

// OpenBLAS's own buffers would be too small for the copies of these vectors.
void long_band() {
    const int n = 3'000'000;
    std::vector<double> diagonal(n, 3), x(2 * n, 2), y(2 * n, 1);
    cblas_dgbmv(CblasColMajor, CblasNoTrans, n, n, 0, 0, 1, diagonal.data(), 1, x.data(), 2, 1, y.data(), 2);
    for (int i = 0; i < 2 * n; i++)
        CHECK(y[i] == (i % 2 ? 1 : 7));
}

template <class T> void general(int m, int n, int k, CBLAS_TRANSPOSE left, CBLAS_TRANSPOSE right) {
    const T alpha = make<T>(2, -3), beta = make<T>(-1, 2);
    Matrix<T> a(m, k), b(k, n), c(m, n), expected = product(alpha, a, b, beta, c);
    a = a.operated(left), b = b.operated(right);
    BLAS(gemm)(CblasColMajor, left, right, m, n, k, scalar(alpha), a.data(), a.ld, b.data(), b.ld, scalar(beta),
               c.data(), c.ld);
    CHECK(c == expected);
}

template <class T>
void triangle_of_product(int n, int k, CBLAS_TRANSPOSE left, CBLAS_TRANSPOSE right, CBLAS_UPLO part) {
    const T alpha = make<T>(2, -3), beta = make<T>(-1, 2);
    Matrix<T> a(n, k), b(k, n), c(n, n), expected = product(alpha, a, b, beta, c, part);
    a = a.operated(left), b = b.operated(right);
    Matrix<T> old_b = b;
    BLAS(gemmt)(CblasColMajor, part, left, right, n, k, scalar(alpha), a.data(), a.ld, b.data(), b.ld, scalar(beta),
                c.data(), c.ld);
    CHECK(c == expected && b == old_b);
}

template <class T> void symmetric(int n, int k, CBLAS_UPLO part) {
    const T alpha = make<T>(2, -3), beta = make<T>(-1, 2), one = 1;
    Matrix<T> a(n, k), b(n, k), c(n, n), expected = product(alpha, a, a.operated(CblasTrans), beta, c, part);
    BLAS(syrk)(CblasColMajor, part, CblasNoTrans, n, k, scalar(alpha), a.data(), a.ld, scalar(beta), c.data(), c.ld);
    CHECK(c == expected);
    expected =
        product(alpha, b, a.operated(CblasTrans), one, product(alpha, a, b.operated(CblasTrans), beta, c, part), part);
    BLAS(syr2k)(CblasColMajor, part, CblasNoTrans, n, k, scalar(alpha), a.data(), a.ld, b.data(), b.ld, scalar(beta),
                c.data(), c.ld);
    CHECK(c == expected);
    c = Matrix<T>(n, n);
    expected = product(alpha, hermitian(c, part), a, beta, b);
    OF(ssymm, dsymm, chemm, zhemm)(CblasColMajor, CblasLeft, part, n, k, scalar(alpha), c.data(), c.ld, a.data(), a.ld,
                                   scalar(beta), b.data(), b.ld);
    CHECK(b == expected);
}

template <class T> void triangular(int order, int other, CBLAS_SIDE side, CBLAS_UPLO part, CBLAS_TRANSPOSE operation) {
    const T one = 1;
    int m = side == CblasLeft ? order : other, n = side == CblasLeft ? other : order;
    Matrix<T> a(order, order), b(m, n), original = b;
    a.each([](int i, int j, T &element) { element = i == j ? 2 : element; });
    Matrix<T> factor = a;
    factor.each([&](int i, int j, T &element) { element = is_in(part, i, j) ? element : 0; });
    factor = factor.operated(operation);
    auto expected = side == CblasLeft ? product<T>(1, factor, b, 0, b) : product<T>(1, b, factor, 0, b);
    BLAS(trmm)(CblasColMajor, side, part, operation, CblasNonUnit, m, n, scalar(one), a.data(), a.ld, b.data(), b.ld);
    CHECK(b == expected);
    BLAS(trsm)(CblasColMajor, side, part, operation, CblasNonUnit, m, n, scalar(one), a.data(), a.ld, b.data(), b.ld);
    CHECK(b == original);
}

template <class T> void test() {
    extreme_values<T>();
    for (int increment : {1, 3}) {
        for (int n = 0; n < 70; n++)
            level_1<T>(n, increment);
        for (int m : {1, 2, 7, 16, 39})
            for (int n : {1, 4, 11})
                level_2<T>(m, n, increment);
        level_2<T>(700, 5, increment);
    }
    for (auto left : operations) {
        for (auto right : operations) {
            for (int m = 1; m < 16; m++)
                general<T>(m, m % 7 + 1, 5, left, right);
            for (auto part : triangles)
                triangle_of_product<T>(45, 7, left, right, part);
        }
    }
    general<T>(271, 39, 530, CblasNoTrans, CblasTrans);
    general<T>(271, 2100, 5, CblasTrans, CblasNoTrans);
    for (auto part : triangles) {
        symmetric<T>(15, 3, part);
        symmetric<T>(271, 40, part);
        symmetric<T>(23, 300, part);
        for (auto side : {CblasLeft, CblasRight}) {
            for (auto operation : operations) {
                triangular<T>(15, 7, side, part, operation);
                triangular<T>(271, 31, side, part, operation);
            }
        }
    }
}

int main() {
    test<float>();
    test<double>();
    test<std::complex<float>>();
    test<std::complex<double>>();
    long_band();
    // Beyond a block of columns, with a team and without.
    for (int threads : {1, 3}) {
        openblas_set_num_threads(threads);
        for (auto part : triangles)
            symmetric<std::complex<double>>(650, 3, part);
    }
    std::puts("right");
}
