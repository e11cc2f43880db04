// The workloads in OpenCL C, with the same algorithms, types and launch shapes as kernels.py.
// Each is built with `index` as int and as long, and the better of the two counts.
// A blank line and "//" start each, so that it can be built by itself.

//
kernel void axpy(float alpha, global const float *x, global const float *y, global float *out,
                 int n) {
    index i = get_global_id(0);
    if (i < n) out[i] = alpha * x[i] + y[i];
}

//
kernel void grid_stride(global const float *x, global const float *y, global float *out, int n) {
    for (index i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = x[i] * y[i];
}

//
inline float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float series = -1.821255978f + k * 1.330274429f;
    series = -0.356563782f + k * (1.781477937f + k * series);
    series = k * (0.31938153f + k * series);
    float tail = 0.3989422804f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}
kernel void black_scholes(global const float *spot, global const float *strike,
                          global const float *years, float rate, float volatility,
                          global float *call, int n) {
    index i = get_global_id(0);
    if (i >= n) return;
    float spread = volatility * sqrt(years[i]);
    float drift = (rate + 0.5f * volatility * volatility) * years[i];
    float d = (log(spot[i] / strike[i]) + drift) / spread;
    float discounted = strike[i] * exp(-rate * years[i]);
    call[i] = spot[i] * normal_cdf(d) - discounted * normal_cdf(d - spread);
}

//
kernel void stencil_1d(global const float *a, global float *out, int n) {
    index i = get_global_id(0);
    if (i > 0 && i < n - 1) out[i] = (a[i - 1] + a[i] + a[i + 1]) * (1.0f / 3);
}

//
kernel void stencil_2d(global const float *a, global float *out, int rows, int columns) {
    index j = get_global_id(0), i = get_global_id(1);
    if (i >= 1 && i < rows - 1 && j >= 1 && j < columns - 1) {
        index at = i * columns + j;
        out[at] = 0.2f * (a[at] + a[at - columns] + a[at + columns] + a[at - 1] + a[at + 1]);
    }
}

//
#define TILE 16
kernel void matmul(global const float *a, global const float *b, global float *out,
                   int rows, int inner, int columns) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    index column = get_global_id(0), row = get_global_id(1);
    index tx = get_local_id(0), ty = get_local_id(1);
    float total = 0.0f;
    for (index tile = 0; tile < (inner + TILE - 1) / TILE; tile++) {
        a_tile[ty][tx] = 0.0f;
        b_tile[ty][tx] = 0.0f;
        if (row < rows && tx + tile * TILE < inner)
            a_tile[ty][tx] = a[row * inner + tx + tile * TILE];
        if (column < columns && ty + tile * TILE < inner)
            b_tile[ty][tx] = b[(ty + tile * TILE) * columns + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (index k = 0; k < TILE; k++) total += a_tile[ty][k] * b_tile[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) out[row * columns + column] = total;
}

//
kernel void reduction(global const float *a, global float *sums, int n) {
    local float partial[256];
    index t = get_local_id(0), i = get_global_id(0);
    partial[t] = i < n ? a[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (t < step) partial[t] += partial[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) sums[get_group_id(0)] = partial[0];
}

//
kernel void scan(global const float *a, global float *out, int n) {
    local float running[256];
    index t = get_local_id(0), i = get_global_id(0), threads = get_local_size(0);
    running[t] = i < n ? a[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index offset = 1; offset < threads; offset *= 2) {
        float earlier = t >= offset ? running[t - offset] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        running[t] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) out[i] = running[t];
}

//
kernel void histogram(global const uchar *data, global int *counts, int n) {
    local int bins[256];
    index t = get_local_id(0);
    bins[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&bins[data[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[t], bins[t]);
}

//
kernel void nbody(global const float *position, global const float *mass,
                  global float *acceleration, int n) {
    index i = get_global_id(0);
    if (i >= n) return;
    global const float *here = position + 3 * i;
    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (index j = 0; j < n; j++) {
        global const float *there = position + 3 * j;
        float dx = there[0] - here[0], dy = there[1] - here[1], dz = there[2] - here[2];
        float squared = dx * dx + dy * dy + dz * dz + 0.01f;
        float pull = mass[j] / (squared * sqrt(squared));
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    acceleration[3 * i] = ax;
    acceleration[3 * i + 1] = ay;
    acceleration[3 * i + 2] = az;
}

//
kernel void spmv(global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y, int n) {
    index row = get_global_id(0);
    if (row < n) {
        float total = 0.0f;
        for (index k = starts[row]; k < starts[row + 1]; k++) total += values[k] * x[columns[k]];
        y[row] = total;
    }
}

//
kernel void distances(global const float *a, global const float *b, global float *out,
                      int rows, int columns, int features) {
    index j = get_global_id(0), i = get_global_id(1);
    if (i < rows && j < columns) {
        float total = 0.0f;
        for (index k = 0; k < features; k++) {
            float difference = a[i * features + k] - b[j * features + k];
            total += difference * difference;
        }
        out[i * columns + j] = sqrt(total);
    }
}

//
inline float squared_distance(global const float *p, global const float *q, int features) {
    float total = 0.0f;
    for (index k = 0; k < features; k++) {
        float difference = p[k] - q[k];
        total += difference * difference;
    }
    return total;
}
kernel void kmeans(global const float *points, global const float *centres, global int *labels,
                   int n, int clusters, int features) {
    index i = get_global_id(0);
    if (i < n) {
        int nearest = 0;
        float shortest = INFINITY;
        for (index c = 0; c < clusters; c++) {
            float d = squared_distance(points + i * features, centres + c * features, features);
            if (d < shortest) {
                nearest = c;
                shortest = d;
            }
        }
        labels[i] = nearest;
    }
}

//
kernel void sliding_window(global const float *a, int width, global float *out, int n) {
    index i = get_global_id(0);
    if (i < n) {
        float total = 0.0f;
        for (index k = 0; k < width; k++) total += a[i + k];
        out[i] = total / width;
    }
}

//
kernel void vector_copy(global const float4 *a, global float4 *out, int n) {
    index i = get_global_id(0);
    if (i < n) out[i] = a[i];
}

//
kernel void register_gemm(global const float *a, global const float *b, global float *out,
                          int inner, int columns) {
    local float a_tile[16][128], b_tile[16][128];
    float totals[8][8] = {0};
    index t = get_local_id(0), ty = t / 16, tx = t % 16;
    index top = get_group_id(1) * 128, left = get_group_id(0) * 128;
    for (index start = 0; start < inner; start += 16) {
        for (index e = t; e < 2048; e += 256) {
            a_tile[e % 16][e / 16] = a[(top + e / 16) * inner + start + e % 16];
            b_tile[e / 128][e % 128] = b[(start + e / 128) * columns + left + e % 128];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (index k = 0; k < 16; k++)
            for (index i = 0; i < 8; i++)
                for (index j = 0; j < 8; j++)
                    totals[i][j] += a_tile[k][ty * 8 + i] * b_tile[k][tx + j * 16];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (index i = 0; i < 8; i++)
        for (index j = 0; j < 8; j++)
            out[(top + ty * 8 + i) * columns + left + tx + j * 16] = totals[i][j];
}

//
__attribute__((intel_reqd_sub_group_size(32)))
kernel void softmax(global const float *a, global float *out, int rows, int columns) {
    index row = get_global_id(0) / 32, lane = get_sub_group_local_id();
    if (row >= rows) return;
    a += row * columns;
    out += row * columns;
    float largest = -INFINITY, total = 0.0f;
    for (index j = lane; j < columns; j += 32) largest = fmax(largest, a[j]);
    for (int distance = 16; distance > 0; distance /= 2)
        largest = fmax(largest, intel_sub_group_shuffle_xor(largest, distance));
    for (index j = lane; j < columns; j += 32) total += out[j] = exp(a[j] - largest);
    for (int distance = 16; distance > 0; distance /= 2)
        total += intel_sub_group_shuffle_xor(total, distance);
    for (index j = lane; j < columns; j += 32) out[j] /= total;
}

//
__attribute__((intel_reqd_sub_group_size(32)))
kernel void radix_pass(global const uint *keys, int shift, global const int *starts,
                       global uint *out) {
    local int counts[8][16];
    index t = get_local_id(0), warp = get_sub_group_id(), lane = get_sub_group_local_id();
    if (lane < 16) counts[warp][lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint key = keys[(index)get_global_id(0)], digit = key >> shift & 15, alike = ~0u;
    for (int bit = 0; bit < 4; bit++) {
        int is_set = digit >> bit & 1;
        uint votes = sub_group_ballot(is_set).x;
        alike &= is_set ? votes : ~votes;
    }
    int rank = popcount(alike & ((1u << lane) - 1));
    if (rank == 0) counts[warp][digit] = popcount(alike);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < 16) {
        int place = starts[(index)get_group_id(0) * 16 + t];
        for (index w = 0; w < 8; w++) {
            int count = counts[w][t];
            counts[w][t] = place;
            place += count;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[counts[warp][digit] + rank] = key;
}

//
kernel void stencil_3d(global const double *a, global double *out,
                       int planes, int rows, int columns) {
    index k = get_global_id(0), j = get_global_id(1), i = get_global_id(2);
    if (i > 0 && i < planes - 1 && j > 0 && j < rows - 1 && k > 0 && k < columns - 1) {
        index plane = rows * columns, at = i * plane + j * columns + k;
        double around = a[at - plane] + a[at + plane] + a[at - columns] + a[at + columns];
        out[at] = 0.4 * a[at] + 0.1 * (around + a[at - 1] + a[at + 1]);
    }
}
