"""Pieces, as in `idioms`, about which elements threads touch and what idle lanes must not do."""

from fuzzer.threads.idioms import table

#: Indices that no two threads share, from 0 to 3 * total + 7.
PLACES = {
    "contiguous": "me", "shifted": "me + 3", "shifted by an argument": "me + p",
    "strided": "2 * me", "strided and shifted": "3 * me + 1", "reversed": "total - 1 - me",
    "from the end": "-1 - me", "swapped pairs": "me ^ 1", "rotated": "(me + p) % total",
    "scattered": "3 * me + mine % 3", "narrow": "int32(me) + int32(1)",
}  # fmt: skip
#: Indices to read at, which may be out of bounds.
READS = PLACES | {
    "before": "me - 1", "before by an argument": "me - p", "backwards": "n - me",
    "strided by an argument": "me * p", "halved": "me // 2", "gathered": "mine * 9 + p",
    "common": "p", "wrapped": "me % 5",
}  # fmt: skip
GUARDS = (
    "me < n", "me >= p", "p <= me < n", "n > me + 1", "2 * me < n", "me % 3 != 1", "me != 17",
    "mine > 2", "me < n and mine > 0", "me < 5 or me > n - 5", "total - me > 7",
)  # fmt: skip

#: Each thread has its own elements of `image` and `turned`, whose axes are in opposite orders.
IMAGES = table("""
## rows
if gz < image.shape[0] and gy < image.shape[1] and gx < image.shape[2]:
    image[gz, gy, gx] = int64(picture[gz, gy, gx]) + $v & 127
## columns
if gx < turned.shape[0] and gy < turned.shape[1] and gz < turned.shape[2]:
    turned[gx, gy, gz] = int64(turned[gx, gy, gz]) + $v & 127
## transposed
if gx < turned.shape[0]:
    if gy < turned.shape[1] and gz < turned.shape[2]:
        turned[gx, gy, gz] = picture[gz, gy, gx]
## stencil
if 0 < gx < image.shape[2] - 1 and gy < image.shape[1] and gz < image.shape[0]:
    near_ = int64(picture[gz, gy, gx - 1]) + int64(picture[gz, gy, gx + 1])
    image[gz, gy, gx] = near_ + int64(picture[gz, gy - 1, gx]) & 127
## clamped
row_ = picture[gz % picture.shape[0], min(gy + 1, picture.shape[1] - 1)]
$x += int64(row_[max(0, min(gx - 2, row_.size - 1))])
## strides on each axis
for z_ in range(gz, image.shape[0], nz):
    for y_ in range(gy, image.shape[1], ny):
        for x_ in range(gx, image.shape[2], nx):
            image[z_, y_, x_] = int64(picture[z_, y_, x_]) + $v & 127
## strides across the rows
for x_ in range(gx, turned.shape[0], nx):
    for y_ in range(gy, turned.shape[1], ny):
        if gz < turned.shape[2]:
            turned[x_, y_, gz] = x_ + 3 * y_ & 127
            $x += 1
""")

#: Heads of loops in which no two threads have the same `i_`, which is an index into `source`.
GRID_STRIDES = {
    "range": "for i_ in range(me, source.size, total):",
    "to an argument": "for i_ in range(me, min(n, source.size), total):",
    "shifted": "for i_ in range(me + 1, source.size - 1, total):",
    "double": "for i_ in range(2 * me, source.size, 2 * total):",
    "downwards": "for i_ in range(source.size - 1 - me, -1, -total):",
    "while": "i_ = me - total\nwhile i_ + total < source.size:\n    i_ += total",
    "chunks": "for i_ in range(me * 3, min(me * 3 + 3, source.size)):",
}
STRIDE_BODIES = table("""
## map
line[$k, i_] = int64(source[i_]) + p
## sum
$x += int64(source[i_])
## carried
$x = ($x * 3 + int64(source[i_])) % 1009
line[$k, i_] = $x & 127
## break
if source[i_] > 70:
    break
line[$k, i_] = source[i_]
## continue
if source[i_] > 50:
    continue
line[$k, i_] = source[source.size - 1 - i_]
## last wins
line[$k, me] = source[i_]
## atomic
spirv.atomic.add(tally, (0, $k, i_ & 3), int64(source[i_]))
""")

#: What goes wrong if an idle lane acts, or if a value is taken to be the same in all lanes.
MASKS = table("""
## idle lanes would divide by zero
if mine != 0:
    $x += 100 // mine + 100 % mine
## idle lanes would read far away
far_ = mine if mine < 4 else mine << 27
if mine < 4:
    $x += common[far_]
## no lane reads far away
if mine > 7 + p:
    $x += common[p << 27]
## no lane writes
if mine > 7 + p:
    line[$k, 0] = 99
## one lane writes to a common place
if me == p + 16:
    line[$k, p] = $v & 127
## many lanes write the same
if $c:
    line[$k, p] = 99
## idle lanes would count
if $c:
    spirv.atomic.add(tally, (0, $k, 0), 1)
    spirv.atomic.max(tally, (0, $k, 1), me)
## common values on two sides
if $c:
    at_ = p
    rows[me, 2] = 1
else:
    at_ = 1
$x += common[at_]
## positions on two sides
at_ = me
if $c:
    at_ = me + 1
    rows[me, 2] = 2
$x += int64(line[$k, at_])
## arrays on two sides
values_ = data[me:] if $c else common[p:]
$x += values_[0] + values_[-1] + values_.size % 7
## a counter leaves its loop
at_ = 0
while common[at_] != mine and at_ < 7:
    at_ += 1
$x += common[at_] + at_
## a position leaves its loop
at_ = me
for j_ in range(5):
    if j_ >= mine:
        break
    at_ += 1
$x += int64(line[$k, at_])
## a stride that grows
at_ = me
for j_ in range(3):
    $x += int64(line[$k, at_])
    at_ += me
## a flag leaves two loops
found_, last_ = False, float32(0.5)
for j_ in range(p):
    for k_ in range(4):
        last_ = float32(common[j_ + k_]) / float32(2)
        if common[j_ + k_] == mine:
            found_ = True
            break
    if found_:
        break
$x += int64(last_ * 2) + (16 if found_ else 0)
## two values swap
one_, two_ = p, 9
for j_ in range(mine):
    one_, two_ = two_, one_
$x += one_ + 2 * two_
## narrow positions wrap
$x += int64(line[$k, int64(uint8(me + 250)) % (3 * total)]) + data[int8(me + 120) % data.size]
## a store and a load that may meet
line[$k, 2 * me] = $v & 127
line[$k, 2 * me + (mine & 1)] = 5
$x += int64(line[$k, 2 * me])
""")
