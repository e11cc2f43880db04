"""Sets of operations that several analyses and passes treat alike."""

#: They give each thread its own number along an axis.
POSITIONS = ("gpu.thread_id", "gpu.global_id")

#: They keep a signed value that fits the new width.
SIGNED_RESIZES = ("arith.extsi", "arith.trunci", "arith.index_cast")
#: They keep the low bits of an integer.
RESIZES = (*SIGNED_RESIZES, "arith.extui")

ATOMICS = ("llvm.atomicrmw", "llvm.cmpxchg")
DIVISIONS = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui")
#: They give a whole number, as a float.
ROUNDINGS = ("math.floor", "math.ceil", "math.trunc", "math.roundeven")

#: With the position of the memref among the operands.
MEMREF_ACCESSES = {
    "memref.load": 0,
    "memref.store": 1,
    "memref.atomic_rmw": 1,
    "memref.generic_atomic_rmw": 0,
}
