"""Symbols, memory, control flow and the arguments of kernels in MLIR files."""

import ctypes
import io

import dpctl
import numpy as np
import pytest
from mlir import ir
from numpy.testing import assert_array_equal

from numba_spirv.mlir_import.client import Request
from numba_spirv.mlir_import.pipeline import compile_here
from numba_spirv.targets import GENERIC

SEVERAL = """
module attributes {gpu.container_module} {
  memref.global "private" constant @table : memref<2x2xf32> =
      dense<[[0.5, -1.25], [3.0e+10, 0x7F800000]]>
  func.func @entry(%i: index, %j: index) -> f32 {
    %t = memref.get_global @table : memref<2x2xf32>
    %x = memref.load %t[%i, %j] : memref<2x2xf32>
    return %x : f32
  }
  func.func @dot(%i: index) -> f32 {
    %x = call @entry(%i, %i) : (index, index) -> f32
    return %x : f32
  }
  func.func @host() { "unknown.op"() : () -> () return }
  gpu.module @first {
    func.func private @dot(index) -> f32
    gpu.func @main_kernel(%out: memref<2xf32>) kernel {
      %i = gpu.thread_id x
      %x = func.call @dot(%i) : (index) -> f32
      memref.store %x, %out[%i] : memref<2xf32>
      gpu.return
    }
  }
  gpu.module @second {
    gpu.func @dot(%i: index) -> f32 {
      %t = memref.get_global @table : memref<2x2xf32>
      %c0 = arith.constant 0 : index
      %x = memref.load %t[%c0, %i] : memref<2x2xf32>
      gpu.return %x : f32
    }
    func.func @main_kernel(%out: memref<2xf32>) attributes {gpu.kernel} {
      %i = gpu.thread_id x
      %x = func.call @dot(%i) : (index) -> f32
      memref.store %x, %out[%i] : memref<2xf32>
      return
    }
  }
}
// -----
gpu.module @first { gpu.func @idle(%unused: memref<f32>) kernel { gpu.return } }
"""


def test_several_modules_with_symbols_from_outside(build, launch):
    binary, out = build(SEVERAL), np.zeros(2, np.float32)
    launch(binary, "main_kernel", out, threads=(2,))
    assert out.tolist() == [0.5, np.inf]
    launch(binary, "second_main_kernel", out, threads=(2,))
    launch(binary, "idle", out)
    assert out.tolist() == [0.5, -1.25]


def test_kernels_keep_names_that_drivers_know(build, launch):
    names = ["main", "dot", "barrier", "printf", "sin", "shuffle", "memcpy", "_Z4fillPi", "a.b"]
    kernels = (
        f"""gpu.func @{name}(%a: memref<index>) kernel {{
        %n = arith.constant {n} : index
        memref.store %n, %a[] : memref<index>
        gpu.return }}"""
        for n, name in enumerate(names, 1)
    )
    binary, out = build(f"gpu.module @m {{ {' '.join(kernels)} }}"), np.zeros(1, np.int64)
    for n, name in enumerate(names, 1):
        launch(binary, name, out)
        assert out[0] == n


def test_a_global_from_a_resource(build, launch):
    weights, out = np.array([1.5, -2, 7], np.float32), np.zeros(3, np.float32)
    binary = build(f"""
        memref.global constant @w : memref<3xf32> = dense_resource<weights>
        gpu.module @m {{ gpu.func @k(%out: memref<3xf32>) kernel {{
          %w = memref.get_global @w : memref<3xf32>
          memref.copy %w, %out : memref<3xf32> to memref<3xf32>
          gpu.return }} }}
        {{-# dialect_resources: {{builtin: {{weights: "0x04000000{weights.tobytes().hex()}"}}}} #-}}
        """)
    launch(binary, "k", out)
    assert_array_equal(out, weights)


def test_bytecode_and_the_generic_form(launch):
    module = ir.Module.parse(
        """gpu.module @m { gpu.func @k(%a: memref<i32>, %x: i32) kernel {
        memref.store %x, %a[] : memref<i32>
        gpu.return } }""",
        ir.Context(),
    )
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    generic = module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
    for source in (bytecode.getvalue(), generic.encode()):
        out = np.zeros(1, np.int32)
        launch(compile_here(Request(source, "k", GENERIC)).output, "k", out, ctypes.c_int32(7))
        assert out[0] == 7


@pytest.mark.parametrize("target", [None, "xe-hpg"])
def test_a_dynamic_memref_passes_its_sizes_and_then_its_strides(run, target):
    source = np.arange(60, dtype=np.int32).reshape(6, 10)
    out = np.zeros((3, 2), np.int32)
    kind = "memref<?x?xi32, strided<[?, ?], offset: 1>>"
    run(
        f"(%a: {kind}, %copy: i1, %out: memref<?x2xi32>)",
        f"scf.if %copy {{ memref.copy %a, %out : {kind} to memref<?x2xi32> }}",
        *(source, 3, 2, 20, 3, ctypes.c_uint8(1), out, 3),
        target=target,
    )
    assert_array_equal(out, source[::2, 1:5:3])


def test_reshaping_views_and_affine_layouts(run):
    a, out = np.arange(24, dtype=np.int32), np.zeros((5, 24), np.int32)
    run(
        "(%a: memref<2x3x4xi32>, %b: !columns, %c: !swapped, %out: memref<5x24xi32>, %n: index)",
        """
        %flat = memref.collapse_shape %a [[0, 1, 2]] : memref<2x3x4xi32> into memref<24xi32>
        %open = memref.cast %flat : memref<24xi32> to memref<?xi32>
        %wide = memref.expand_shape %open [[0, 1]] output_shape [%n, 6]
            : memref<?xi32> into memref<?x6xi32>
        %tall = memref.transpose %wide (i, j) -> (j, i)
            : memref<?x6xi32> to memref<6x?xi32, strided<[1, 6]>>
        %shape = memref.alloca() : memref<2xindex>
        memref.store %c6, %shape[%c0] : memref<2xindex>
        memref.store %n, %shape[%c1] : memref<2xindex>
        %other = memref.reshape %a(%shape) : (memref<2x3x4xi32>, memref<2xindex>) -> memref<?x?xi32>
        %rank = memref.rank %a : memref<2x3x4xi32>
        affine.for %k = 0 to 24 {
          %i, %j = affine.delinearize_index %k into (6, 4) : index, index
          %v = affine.load %flat[23 - %k] : memref<24xi32>
          %w = memref.load %tall[%i, %j] : memref<6x?xi32, strided<[1, 6]>>
          %x = memref.load %b[%i, %j] : !columns
          %y = memref.load %c[%i, %j] : !swapped
          %z = memref.load %other[%i, %j] : memref<?x?xi32>
          affine.store %v, %out[0, %k] : memref<5x24xi32>
          affine.store %w, %out[1, %k] : memref<5x24xi32>
          affine.store %x, %out[2, %k] : memref<5x24xi32>
          memref.store %y, %out[%rank, %k] : memref<5x24xi32>
          affine.store %z, %out[4, %k] : memref<5x24xi32>
        }""",
        *(a, a.copy(), a.copy(), out, 4),
        aliases="""!columns = memref<6x4xi32, affine_map<(i, j) -> (i + j * 6)>>
        !swapped = memref<6x4xi32, affine_map<(i, j) -> (j, i)>>""",
    )
    assert_array_equal(out, [a[::-1], *[a.reshape(4, 6).T.ravel()] * 3, a])


def test_collapsing_ignores_the_stride_of_a_unit_axis(run):
    a, out = np.arange(12, dtype=np.int32).reshape(4, 3), np.zeros(4, np.int32)
    run(
        "(%a: memref<4x3xi32>, %out: memref<4xi32>)",
        """
        %column = memref.subview %a[0, 1] [4, 1] [1, 1]
            : memref<4x3xi32> to memref<4x1xi32, strided<[3, 1], offset: 1>>
        %flat = memref.collapse_shape %column [[0, 1]]
            : memref<4x1xi32, strided<[3, 1], offset: 1>>
            into memref<4xi32, strided<[3], offset: 1>>
        memref.copy %flat, %out : memref<4xi32, strided<[3], offset: 1>> to memref<4xi32>""",
        *(a, out),
    )
    assert_array_equal(out, a[:, 1])


@pytest.mark.parametrize(
    ("shared", "private"),
    [
        ("#gpu.address_space<workgroup>", "#gpu.address_space<private>"),
        ("#spirv.storage_class<Workgroup>", "#spirv.storage_class<Function>"),
        ("3", "5"),
    ],
)
def test_attributions_and_the_spellings_of_spaces(run, shared, private):
    a = np.arange(32, dtype=np.float32)
    run(
        "(%a: memref<32xf32>) workgroup(%tile: !shared) private(%own: !private)",
        """
        %t = gpu.thread_id x
        %g = gpu.global_id x
        %second = memref.alloc() : !shared
        %x = memref.load %a[%g] : memref<32xf32>
        memref.store %x, %own[%c1] : !private
        memref.store %x, %tile[%t] : !shared
        memref.store %x, %second[%t] : !shared
        gpu.barrier
        %mirror = arith.subi %c7, %t : index
        %y = memref.load %tile[%mirror] : !shared
        %z = memref.load %own[%c1] : !private
        %w = memref.load %second[%c0] : !shared
        %sum = math.fma %y, %z, %w : f32
        memref.store %sum, %a[%g] : memref<32xf32>
        memref.dealloc %second : !shared""",
        a,
        aliases=f"!shared = memref<8xf32, {shared}> !private = memref<2xf32, {private}>",
        threads=(32,),
        block=(8,),
    )
    rows = np.arange(32).reshape(4, 8)
    assert_array_equal(a, (rows[:, ::-1] * rows + rows[:, :1]).ravel())


def test_dynamic_shared_memory_follows_the_declared_arguments(run):
    out = np.zeros(8, np.int64)
    run(
        "(%out: memref<8xindex>)",
        """
        %t = gpu.thread_id x
        %bytes = gpu.dynamic_shared_memory : !bytes
        %size = memref.dim %bytes, %c0 : !bytes
        %words = memref.view %bytes[%c8][] : !bytes to !words
        %x = arith.addi %size, %t : index
        memref.store %x, %words[%t] : !words
        gpu.barrier
        %mirror = arith.subi %c7, %t : index
        %y = memref.load %words[%mirror] : !words
        memref.store %y, %out[%t] : memref<8xindex>""",
        *(out, dpctl.WorkGroupMemory(72), 72),
        aliases="""!bytes = memref<?xi8, #gpu.address_space<workgroup>>
        !words = memref<8xindex, #gpu.address_space<workgroup>>""",
        threads=(8,),
    )
    assert_array_equal(out, 79 - np.arange(8))


def test_one_memref_type_holds_memory_of_any_space(run):
    a, out = np.array([1, 2], np.int32), np.zeros(4, np.int32)
    run(
        "(%a: !pair, %out: memref<4xi32>) workgroup(%tile: memref<2xi32, 3>)",
        """
        %t = gpu.thread_id x
        %own = memref.alloca() : !pair
        %table = memref.get_global @table : !pair
        %shared = memref.memory_space_cast %tile : memref<2xi32, 3> to !pair
        %five = arith.constant 5 : i32
        %six = arith.constant 6 : i32
        linalg.fill ins(%five : i32) outs(%own : !pair)
        linalg.fill ins(%six : i32) outs(%shared : !pair)
        gpu.barrier
        %chosen = scf.index_switch %t -> !pair
          case 0 { scf.yield %a : !pair }
          case 1 { scf.yield %own : !pair }
          case 3 { scf.yield %shared : !pair }
          default { scf.yield %table : !pair }
        %x = memref.load %chosen[%c1] : !pair
        memref.store %x, %out[%t] : memref<4xi32>""",
        *(a, out),
        aliases="!pair = memref<2xi32>",
        before='memref.global "private" constant @table : !pair = dense<[-8, -9]>',
        threads=(4,),
    )
    assert out.tolist() == [2, 5, -9, 6]


@pytest.mark.parametrize("target", [None, "xe-lp"])
def test_globals_of_each_type(run, target):
    many = np.arange(200) / 4
    values = {
        "f16": ("dense<[0.1, -2.5]>", 2, 1, -2.5),
        "bf16": ("dense<1.5>", 2, 1, 1.5),
        "f64": (f"dense<{many.tolist()}>", 200, 199, 49.75),
    }
    before = "".join(
        f"memref.global {'constant' * (kind != 'bf16')} @{kind} : memref<{n}x{kind}> = {x}\n"
        for kind, (x, n, _, _) in values.items()
    )
    body = "".join(
        f"""%g{i} = memref.get_global @{kind} : memref<{n}x{kind}>
        %x{i} = affine.load %g{i}[{at}] : memref<{n}x{kind}>
        %y{i} = arith.{"truncf" if kind == "f64" else "extf"} %x{i} : {kind} to f32
        memref.store %y{i}, %out[%c{i}] : memref<3xf32>\n"""
        for i, (kind, (_, n, at, _)) in enumerate(values.items())
    )
    out = np.zeros(3, np.float32)
    run("(%out: memref<3xf32>)", body, out, before=before, target=target)
    assert out.tolist() == [expected for *_, expected in values.values()]


def test_loops_swap_memrefs_and_switches_pass_values(run):
    a, b = np.array([1], np.int64), np.array([1], np.int64)
    run(
        "(%a: memref<index>, %b: memref<index>, %n: index)",
        """
        %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b)
            -> (memref<index>, memref<index>) {
          %p = memref.load %x[] : memref<index>
          %q = memref.load %y[] : memref<index>
          %s = memref.alloca_scope -> index {
            %sum = index.add %p, %q
            memref.alloca_scope.return %sum : index
          }
          memref.store %s, %x[] : memref<index>
          scf.yield %y, %x : memref<index>, memref<index>
        }
        %flag = index.casts %n : index to i8
        cf.switch %flag : i8, [default: ^end(%c0 : index), -1: ^never, 9: ^end(%c7 : index)]
        ^never:
        ub.unreachable
        ^end(%last: index):
        memref.store %last, %r#0[] : memref<index>""",
        *(a, b, 9),
    )
    assert (a[0], b[0]) == (89, 7)


def test_printing_and_a_failed_assertion(run, capfd):
    out = np.zeros(4, np.int64)
    run(
        "(%out: memref<4xindex>, %x: f32)",
        """
        %t = gpu.thread_id x
        func.call @check(%t) : (index) -> ()
        memref.store %c1, %out[%t] : memref<4xindex>
        %last = index.cmp eq(%t, %c3)
        scf.if %last { gpu.printf "thread %lld has %.2f\\n", %t, %x : index, f32 }""",
        *(out, ctypes.c_float(1.5)),
        before="""func.func @check(%t: index) {
          %two = index.constant 2
          %fine = index.cmp ne(%t, %two)
          cf.assert %fine, "not 100%d"
          return }""",
        threads=(4,),
    )
    ctypes.CDLL(None).fflush(None)
    assert out.tolist() == [1, 1, 0, 1]
    printed = sorted(capfd.readouterr().out.splitlines())
    assert printed == ["assertion failed: not 100%d", "thread 3 has 1.50"]
