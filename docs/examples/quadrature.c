/* Adaptive Simpson quadrature. The work piles up near 0, wherever the function needs it. */
#include <fastexec/fastexec.h>

#include <math.h>
#include <stdio.h>

typedef struct {
    double x, y;
} point;

/* The derivative of cos(1 / x). */
static point sample(double x) {
    return (point){x, sin(1 / x) / (x * x)};
}

static double simpson(point a, point middle, point b) {
    return (b.x - a.x) * (a.y + 4 * middle.y + b.y) / 6;
}

FX_TASK(double, integrate, point, a, point, middle, point, b, double, tolerance) {
    point left = sample((a.x + middle.x) / 2), right = sample((middle.x + b.x) / 2);
    double fine = simpson(a, left, middle) + simpson(middle, right, b);
    if (fabs(fine - simpson(a, middle, b)) < tolerance)
        return fine;
    FX_FORK(low, integrate, a, left, middle, tolerance);
    double high = FX_CALL(integrate, middle, right, b, tolerance);
    return FX_JOIN(low) + high;
}

int main(void) {
    double from = 0.001, to = 1;
    double area = FX_RUN(NULL, integrate, sample(from), sample((from + to) / 2), sample(to), 1e-13);
    double exact = cos(1 / to) - cos(1 / from);
    printf("%.10f, against exactly %.10f\n", area, exact);
    return fabs(area - exact) < 1e-8 ? 0 : 1;
}
