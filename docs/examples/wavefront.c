/* The edit distance between two texts. Each tile of the table needs the one above it and the one to
 * its left, so the tiles that can run together form a wave that crosses the table. */
#include <fastexec/fastexec.h>

#include <stdio.h>

enum {
    TILES = 10,
    SIZE = 100,
    LENGTH = TILES * SIZE
};

static char from[LENGTH], to[LENGTH];
static int distance[LENGTH + 1][LENGTH + 1]; /* between the first i of one and j of the other */

typedef struct {
    int top, left;
} tile;

static int least(int a, int b) {
    return a < b ? a : b;
}

static int fill(void *arg) {
    const tile *area = arg;
    for (int i = area->top; i < area->top + SIZE; i++)
        for (int j = area->left; j < area->left + SIZE; j++)
            distance[i + 1][j + 1] = least(distance[i][j] + (from[i] != to[j]),
                                           least(distance[i][j + 1], distance[i + 1][j]) + 1);
    return 0;
}

int main(void) {
    for (int i = 0; i < LENGTH; i++) {
        from[i] = (char)('a' + i * i % 23);
        to[i] = (char)(i % 50 ? from[i] : '#');
        distance[i + 1][0] = distance[0][i + 1] = i + 1;
    }

    /* Row 0 and column 0 are never written, so nothing waits for them. */
    static tile tiles[TILES + 1][TILES + 1];
    fx_group group;
    fx_group_init(&group, NULL);
    for (int row = 1; row <= TILES; row++)
        for (int column = 1; column <= TILES; column++) {
            tile *own = &tiles[row][column];
            *own = (tile){(row - 1) * SIZE, (column - 1) * SIZE};
            fx_access uses[] = {FX_READS(&tiles[row - 1][column]), FX_READS(own - 1),
                                FX_WRITES(own)};
            fx_group_fork_after(&group, fill, own, uses, 3);
        }
    int error = fx_group_join(&group);

    printf("The texts are %d edits apart\n", distance[LENGTH][LENGTH]);
    return error || distance[LENGTH][LENGTH] != LENGTH / 50;
}
