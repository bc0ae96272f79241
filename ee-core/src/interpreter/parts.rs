//! Loads and stores of every width, as accesses to parts of aligned bytes.

use super::Interpreter;
use super::dry_run::DryRun;
use super::stepper::Stepper;
use std::ops::Range;
use twinstep_jit::{MemoryOps, Signedness, Vector, Width};

pub(crate) trait Accessor {
    type Fault;

    /// Starts to bring the line at `address` into the data cache.
    fn bring_in(&mut self, address: u32);

    /// Reads bytes `part` of the `size` bytes at `address`.
    fn read(&mut self, address: u32, size: u32, part: Range<u32>) -> Result<u128, Self::Fault>;

    /// Writes bytes `part` of the `size` bytes at `address`.
    fn write(
        &mut self,
        address: u32,
        size: u32,
        part: Range<u32>,
        value: u128,
    ) -> Result<(), Self::Fault>;
}

/// The bytes that a mask selects in an integer.
#[inline(always)]
fn selected_bytes(width: Width, mask: u64) -> Range<u32> {
    let mask = width.extend(Signedness::Unsigned, mask);
    mask.trailing_zeros() / 8..8 - mask.leading_zeros() / 8
}

/// The trait is foreign, so it cannot be implemented for every [`Accessor`] at once.
macro_rules! memory_ops {
    ($core:ty) => {
        impl MemoryOps for $core {
            type Fault = <Self as Accessor>::Fault;

            #[inline(always)]
            fn load(
                &mut self,
                width: Width,
                signedness: Signedness,
                address: u64,
            ) -> Result<u64, Self::Fault> {
                let value = self.read(address as u32, width.bytes(), 0..width.bytes())?;
                Ok(width.extend(signedness, value as u64))
            }

            #[inline(always)]
            fn store(&mut self, width: Width, address: u64, value: u64) -> Result<(), Self::Fault> {
                self.write(
                    address as u32,
                    width.bytes(),
                    0..width.bytes(),
                    value.into(),
                )
            }

            fn load_part(
                &mut self,
                width: Width,
                address: u64,
                mask: u64,
            ) -> Result<u64, Self::Fault> {
                let part = selected_bytes(width, mask);
                Ok(
                    (self.read(address as u32, width.bytes(), part.clone())? as u64)
                        << (8 * part.start),
                )
            }

            fn store_part(
                &mut self,
                width: Width,
                address: u64,
                value: u64,
                mask: u64,
            ) -> Result<(), Self::Fault> {
                let part = selected_bytes(width, mask);
                self.write(
                    address as u32,
                    width.bytes(),
                    part.clone(),
                    (value >> (8 * part.start)).into(),
                )
            }

            fn prefetch(&mut self, address: u64) {
                self.bring_in(address as u32);
            }

            #[inline(always)]
            fn load_vector(&mut self, address: u64) -> Result<Vector, Self::Fault> {
                self.read(address as u32, 16, 0..16).map(Vector::from)
            }

            #[inline(always)]
            fn store_vector(&mut self, address: u64, value: Vector) -> Result<(), Self::Fault> {
                self.write(address as u32, 16, 0..16, value.into())
            }
        }
    };
}

memory_ops!(Interpreter<'_>);
memory_ops!(Stepper<'_>);
memory_ops!(DryRun);
