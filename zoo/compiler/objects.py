"""How compiled code sees a lowered object: as a pointer to a record of its fields.

The Python object owns the record, and everything that the record points to. Compiled code only
borrows, so it counts no references, which would cost more than a step of Q-learning. The price is
that it can write to arrays but not replace them.
"""

import ctypes
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, rewrites, types
from numba.core import ir as numba_ir
from numba.core.ir_utils import get_definition, guard
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    box,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

from zoo.compiler.attribute_types import NumberTypes
from zoo.compiler.dispatch import inlined_options
from zoo.compiler.generators import GENERATOR_WORDS, GeneratorType
from zoo.compiler.optimising import set_alias_class, set_fixed_address

SCALARS = {
    types.boolean: ctypes.c_bool,
    types.int64: ctypes.c_int64,
    types.float32: ctypes.c_float,
    types.float64: ctypes.c_double,
}
OWNER = "_owner"  # the record's first word: the address of the Python object

known_types: dict[str, "ObjectType"] = {}


class ObjectType(types.Type):  # type: ignore[misc]
    """The type of one class's objects with given field types. Its name holds a digest of both."""

    def __init__(
        self,
        name: str,
        fields: Mapping[str, Any],
        widths: Mapping[str, int],
        python_types: NumberTypes,
    ) -> None:
        super().__init__(name)
        self.fields, self.widths, self.python_types = fields, widths, dict(python_types)
        layout = [(field, storage(kind)) for field, kind in fields.items()]
        self.record: Any = type(
            "Record", (ctypes.Structure,), {"_fields_": [(OWNER, ctypes.c_size_t), *layout]}
        )
        self.record_size = ctypes.sizeof(self.record)

    def __reduce__(self) -> tuple[Any, ...]:
        # Cached code is looked up by its signature, so these types exist before it is loaded.
        return known_type, (self.name,)


def known_type(name: str) -> ObjectType:
    return known_types[name]


def object_type(
    name: str,
    fields: Mapping[str, Any],
    widths: Mapping[str, int],
    methods: Mapping[str, Callable[..., Any]],
    python_types: NumberTypes,
) -> ObjectType:
    if name not in known_types:
        subclass = type(name, (ObjectType,), {})  # Numba attaches methods to classes of types
        register_model(subclass)(models.OpaqueModel)
        for method, function in methods.items():
            options = inlined_options(function)
            overload_method(subclass, method, strict=False, jit_options=options)(always(function))
        known_types[name] = subclass(name, fields, widths, python_types)
    return known_types[name]


def always(function: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Callable[..., Any]:
        return function

    choose.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return choose


def storage(kind: Any) -> Any:
    """A field's place in the record: the number itself, or words that describe something else."""
    if kind in SCALARS:
        return SCALARS[kind]
    if kind == types.none:
        return ctypes.c_ssize_t * 0
    if isinstance(kind, types.Array):
        return ctypes.c_ssize_t * (1 + 2 * kind.ndim)  # data, shape, strides
    return ctypes.c_ssize_t * (len(GENERATOR_WORDS) if isinstance(kind, GeneratorType) else 1)


def field_pointer(builder: Any, owner: ObjectType, record: Any, field: str, to: Any) -> Any:
    offset = cgutils.intp_t(getattr(owner.record, field).offset)
    return builder.bitcast(builder.gep(record, [offset]), to.as_pointer())


@infer_getattr
class Fields(AttributeTemplate):  # type: ignore[misc]
    key = ObjectType

    def generic_resolve(self, owner: ObjectType, field: str) -> Any:
        return owner.fields.get(field)


@lower_getattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def read_field(context: Any, builder: Any, owner: ObjectType, record: Any, field: str) -> Any:
    kind = owner.fields[field]
    if kind == types.none:
        return context.get_dummy_value()
    if kind in SCALARS:
        pointer = field_pointer(builder, owner, record, field, context.get_data_type(kind))
        stored = builder.load(pointer)
        set_alias_class(stored, f"{owner.name}.{field}")
        return context.data_model_manager[kind].from_data(builder, stored)

    if isinstance(kind, ObjectType):
        part = builder.load(field_pointer(builder, owner, record, field, cgutils.voidptr_t))
        set_fixed_address(part, kind.record_size)
        return part

    first = field_pointer(builder, owner, record, field, cgutils.intp_t)
    words = [
        builder.load(builder.gep(first, [cgutils.intp_t(i)])) for i in range(storage(kind)._length_)
    ]
    for word in words:  # only Python changes these, so they can stay in registers for a whole call
        word.set_metadata("invariant.load", builder.module.add_metadata([]))

    if isinstance(kind, GeneratorType):
        bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bit_generator"))
        for name, word in zip(GENERATOR_WORDS, words, strict=True):
            setattr(bits, name, word)
        generator = context.make_helper(builder, kind)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()
    if field in owner.widths:
        words[kind.ndim] = cgutils.intp_t(owner.widths[field])
    array = context.make_array(kind)(context, builder)
    populate_array(
        array,
        data=builder.inttoptr(words[0], array.data.type),
        shape=words[1 : 1 + kind.ndim],
        strides=words[1 + kind.ndim :],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()


@lower_setattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def write_field(context: Any, builder: Any, signature: Any, args: Any, field: str) -> None:
    (owner, given), (record, value) = signature.args, args
    kind = owner.fields[field]
    pointer = field_pointer(builder, owner, record, field, context.get_data_type(kind))
    stored = context.get_value_as_data(builder, kind, context.cast(builder, value, given, kind))
    set_alias_class(builder.store(stored, pointer), f"{owner.name}.{field}")


@rewrites.register_rewrite("before-inference")
class FoldAbsentParts(rewrites.Rewrite):  # type: ignore[misc]
    """Makes a part that is None a constant, so that Numba drops the branches that would use it."""

    def __init__(self, state: Any) -> None:
        self.argument_types = state.args

    def match(self, function: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        self.block, self.reads = block, []
        for each in block.find_insts(numba_ir.Assign):
            is_read = isinstance(each.value, numba_ir.Expr) and each.value.op == "getattr"
            if is_read and self.type_of(function, each.value) == types.none:
                self.reads.append(each)
        return bool(self.reads)

    def type_of(self, function: Any, value: Any) -> Any:
        """The type of an argument or of a chain of its attributes, and None for anything else."""
        if isinstance(value, numba_ir.Arg) and self.argument_types:  # an inner function has none
            return self.argument_types[value.index]
        if isinstance(value, numba_ir.Expr) and value.op == "getattr":
            owner = self.type_of(function, guard(get_definition, function, value.value))
            return owner.fields.get(value.attr) if isinstance(owner, ObjectType) else None
        return None

    def apply(self) -> Any:
        for each in self.reads:
            each.value = numba_ir.Const(None, each.loc)
        return self.block


@rewrites.register_rewrite("after-inference")
class CheckWrites(rewrites.Rewrite):  # type: ignore[misc]
    """Refuses assignments that would not do what they do in Python."""

    def match(self, function: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        for write in block.find_insts(numba_ir.SetAttr):
            owner, given = typemap[write.target.name], typemap[write.value.name]
            if not isinstance(owner, ObjectType):
                continue
            kind = owner.fields[write.attr]
            given = given.type if isinstance(given, types.Optional) else given
            if kind not in SCALARS:
                problem = "can be written to in compiled code, but not replaced"
            elif (kind == types.int64 and isinstance(given, types.Float)) or (
                kind == types.boolean and not isinstance(given, types.Boolean)
            ):
                problem = f"starts as {kind} and cannot hold {given}: start it as the wider type"
            else:
                continue
            raise errors.TypingError(f"'{write.attr}' {problem}", loc=write.loc)
        return False


@unbox(ObjectType)  # type: ignore[untyped-decorator]
def unbox_object(kind: ObjectType, instance: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(instance, "_address")
    record = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(record)


@box(ObjectType)  # type: ignore[untyped-decorator]
def box_object(kind: ObjectType, record: Any, c: Any) -> Any:
    instance = c.builder.load(c.builder.bitcast(record, ir.PointerType(c.pyapi.pyobj)))
    c.pyapi.incref(instance)
    return instance
