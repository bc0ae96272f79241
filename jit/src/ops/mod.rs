//! The operations that instruction meanings are made of, and what each one computes.

mod evaluate;
pub mod float;
mod int;
mod vector;

pub use evaluate::Evaluate;
pub use float::FloatOp;
pub use int::{Condition, IntOp, Signedness, Width};
pub use vector::{Lane, Lanes, Vector, VectorOp};

/// A 64-bit word of the guest's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntSlot(pub(crate) u16);

impl IntSlot {
    /// The word at a byte offset, which must be a multiple of 8.
    #[inline(always)]
    pub const fn at(offset: usize) -> Self {
        assert!(offset.is_multiple_of(8));
        Self((offset / 8) as u16)
    }

    /// Element `index` of an array of words that starts here.
    #[inline(always)]
    pub const fn nth(self, index: usize) -> Self {
        Self(self.0 + index as u16)
    }
}

/// A 128-bit cell of the guest's state. Its halves may also be used as [`IntSlot`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorSlot(pub(crate) u16);

impl VectorSlot {
    /// The cell at a byte offset, which must be a multiple of 16.
    #[inline(always)]
    pub const fn at(offset: usize) -> Self {
        assert!(offset.is_multiple_of(16));
        Self((offset / 16) as u16)
    }

    /// Element `index` of an array of cells that starts here.
    #[inline(always)]
    pub const fn nth(self, index: usize) -> Self {
        Self(self.0 + index as u16)
    }

    /// Bits 0-63.
    #[inline(always)]
    pub const fn low(self) -> IntSlot {
        IntSlot(self.0 * 2)
    }

    /// Bits 64-127.
    #[inline(always)]
    pub const fn high(self) -> IntSlot {
        IntSlot(self.0 * 2 + 1)
    }
}

/// Cells of the guest's state that are chosen by a computed index, which wraps. No slot may name one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// The first cell.
    pub start: VectorSlot,
    /// The number of cells, a power of two, less one.
    pub index_mask: u16,
}

impl Array {
    #[inline(always)]
    pub(crate) fn element(self, index: u64) -> VectorSlot {
        self.start.nth((index as u16 & self.index_mask).into())
    }
}

macro_rules! shorthands {
    ($($name:ident => $op:expr;)*) => {$(
        #[doc = concat!("Short for [`Ops::int_op`] with `", stringify!($op), "`.")]
        #[inline(always)]
        fn $name(&self, a: Self::Int, b: Self::Int) -> Self::Int {
            self.int_op($op, a, b)
        }
    )*};
}

/// Computation on the guest's state. Whatever has no effect takes `&self`, so that calls nest.
pub trait Ops {
    /// A 64-bit integer.
    type Int: Copy;
    /// 128 bits.
    type Vector: Copy;

    /// A constant.
    fn int(&self, value: u64) -> Self::Int;
    /// Reads the state.
    fn get(&self, slot: IntSlot) -> Self::Int;
    /// Writes the state.
    fn set(&mut self, slot: IntSlot, value: Self::Int);
    /// Applies an integer operation.
    fn int_op(&self, op: IntOp, a: Self::Int, b: Self::Int) -> Self::Int;
    /// The low `width` of `value`, extended to 64 bits.
    fn extend(&self, width: Width, signedness: Signedness, value: Self::Int) -> Self::Int;
    /// `then` unless `condition` is zero.
    fn select(&self, condition: Self::Int, then: Self::Int, otherwise: Self::Int) -> Self::Int;

    /// A constant.
    fn vector(&self, value: Vector) -> Self::Vector;
    /// Reads the state.
    fn get_vector(&self, slot: VectorSlot) -> Self::Vector;
    /// Writes the state.
    fn set_vector(&mut self, slot: VectorSlot, value: Self::Vector);
    /// Reads element `index` of an array.
    fn get_element(&self, array: Array, index: Self::Int) -> Self::Vector;
    /// Writes element `index` of an array.
    fn set_element(&mut self, array: Array, index: Self::Int, value: Self::Vector);
    /// Applies a vector operation. One that takes a single operand ignores `b`: pass `a` again.
    fn vector_op(&self, op: VectorOp, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Builds a vector from its halves.
    fn join(&self, low: Self::Int, high: Self::Int) -> Self::Vector;
    /// Bits 0-63.
    fn low_half(&self, value: Self::Vector) -> Self::Int;
    /// Bits 64-127.
    fn high_half(&self, value: Self::Vector) -> Self::Int;
    /// The top bits of the four 32-bit lanes, lane 0 in bit 0.
    fn sign_bits(&self, value: Self::Vector) -> Self::Int;

    /// Applies a float operation, which may update the flags in `status`. Repeat an operand in place of unused ones.
    fn float_op(
        &mut self,
        op: FloatOp,
        operands: [Self::Vector; 3],
        status: VectorSlot,
    ) -> Self::Vector;

    shorthands! {
        add => IntOp::Add;
        sub => IntOp::Sub;
        add32 => IntOp::Add32;
        sub32 => IntOp::Sub32;
        mul => IntOp::Mul;
        and => IntOp::And;
        or => IntOp::Or;
        xor => IntOp::Xor;
        shift_left => IntOp::ShiftLeft;
        shift_right => IntOp::ShiftRight;
        shift_right_signed => IntOp::ShiftRightSigned;
    }

    /// 1 if `condition` holds between `a` and `b`, else 0.
    #[inline(always)]
    fn compare(&self, condition: Condition, a: Self::Int, b: Self::Int) -> Self::Int {
        self.int_op(IntOp::Compare(condition), a, b)
    }

    /// Flips every bit.
    #[inline(always)]
    fn not(&self, value: Self::Int) -> Self::Int {
        self.xor(value, self.int(!0))
    }

    /// The low 32 bits, sign-extended.
    #[inline(always)]
    fn signed32(&self, value: Self::Int) -> Self::Int {
        self.extend(Width::Bits32, Signedness::Signed, value)
    }

    /// The low 32 bits, zero-extended.
    #[inline(always)]
    fn unsigned32(&self, value: Self::Int) -> Self::Int {
        self.extend(Width::Bits32, Signedness::Unsigned, value)
    }
}

/// Access to guest memory, at the low 32 bits of an address that must be a multiple of the size.
///
/// Compiled code meets a fault by starting the instruction again in the interpreter. So an instruction must do all
/// that can fail before it changes any state.
pub trait MemoryOps: Ops {
    /// Why an instruction could not complete.
    type Fault;

    /// Reads an integer.
    fn load(
        &mut self,
        width: Width,
        signedness: Signedness,
        address: Self::Int,
    ) -> Result<Self::Int, Self::Fault>;

    /// Writes the low `width` of `value`.
    fn store(
        &mut self,
        width: Width,
        address: Self::Int,
        value: Self::Int,
    ) -> Result<(), Self::Fault>;

    /// Reads the adjacent whole bytes that `mask` selects in an integer. The others are zero.
    fn load_part(
        &mut self,
        width: Width,
        address: Self::Int,
        mask: Self::Int,
    ) -> Result<Self::Int, Self::Fault>;

    /// Writes the adjacent whole bytes that `mask` selects in an integer.
    fn store_part(
        &mut self,
        width: Width,
        address: Self::Int,
        value: Self::Int,
        mask: Self::Int,
    ) -> Result<(), Self::Fault>;

    /// Starts to bring a line into the data cache. It never faults.
    fn prefetch(&mut self, address: Self::Int);

    /// Reads 32 bits into the first lane of a vector of zeros.
    #[inline(always)]
    fn load_lane(&mut self, address: Self::Int) -> Result<Self::Vector, Self::Fault> {
        let word = self.load(Width::Bits32, Signedness::Unsigned, address)?;
        Ok(self.join(word, self.int(0)))
    }

    /// Writes a vector's first lane.
    #[inline(always)]
    fn store_lane(&mut self, address: Self::Int, value: Self::Vector) -> Result<(), Self::Fault> {
        self.store(Width::Bits32, address, self.low_half(value))
    }

    /// Reads 16 bytes. Here and in a store, the address must be a multiple of 16.
    fn load_vector(&mut self, address: Self::Int) -> Result<Self::Vector, Self::Fault>;

    /// Writes 16 bytes.
    fn store_vector(&mut self, address: Self::Int, value: Self::Vector) -> Result<(), Self::Fault>;
}
