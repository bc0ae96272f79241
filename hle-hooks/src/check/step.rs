//! A step of the original (a call of an import, a syscall or a device access), and its comparison with the hook's.

use std::ops::Range;
use std::rc::Rc;

use twinstep_ee_core::RAM_BYTES;
use twinstep_machine::Machine;

use super::byte_set::{ByteSet, LINE, LineBytes, Piece};
use crate::abi::{self, Slot};
use crate::api::layout::{Layout, bits_of};
use crate::api::parameter::{Argument, ParameterKind};
use crate::api::value::{ResultKind, Value};
use crate::hardware::Hardware;
use crate::scope::Callee;
use crate::task::{Reply, Request, Target};

/// Strings are cut to this length in reports.
const MAX_SHOWN_TEXT: usize = 80;

/// One argument as the original passed it.
struct Passed {
    bits: u64,
    /// Where the step has what it pointed to at the call, if that matters and is in memory.
    content: Option<Range<u32>>,
}

/// An argument's kind, its bits and what it pointed to.
type Given<'a> = (&'a ParameterKind, u64, Option<&'a [u8]>);

/// Memory of one page that an argument points to, and for which the hook holds a copy of its own.
struct Pointee {
    /// Folded. A string's includes its terminator.
    range: Range<u32>,
    argument: usize,
    /// From the argument's first byte.
    offset: usize,
    is_text: bool,
    is_input: bool,
    is_output: bool,
}

/// What the callee has stored in one line of an argument.
struct Output {
    argument: usize,
    /// From the argument's first byte to the line's, which may wrap.
    offset: usize,
    stored: Piece,
    bytes: LineBytes,
}

/// A step that the original has taken.
pub(crate) struct Step {
    pub target: Target,
    pub callee: Option<Rc<Callee>>,
    /// The guest instruction that took it.
    pub pc: u32,
    arguments: Vec<Passed>,
    contents: Vec<u8>,
    pointees: Vec<Pointee>,
    /// Folded.
    stack_arguments: Vec<Range<u32>>,
    outputs: Vec<Output>,
    pub result: u128,
    /// Its place among the aligned steps, if it has one.
    pub row: Option<usize>,
}

/// One argument, or one field of it, that differs.
pub(crate) struct ArgumentDifference {
    pub argument: String,
    pub original: String,
    pub hook: String,
}

fn quadwords(range: &Range<u32>) -> Range<u32> {
    range.start & !15..range.end.next_multiple_of(16)
}

#[inline(always)]
fn within_any(piece: Piece, ranges: impl Iterator<Item = Range<u32>>) -> Piece {
    piece.only(ranges.fold(0, |mask, range| mask | piece.within(&range).mask))
}

impl Step {
    /// A step without arguments, made from a `spare` one if there is one.
    #[inline(always)]
    pub fn bare(spare: Option<Box<Self>>, target: Target, pc: u32, result: u128) -> Box<Self> {
        let mut step = spare.unwrap_or_else(|| {
            Box::new(Self {
                target,
                callee: None,
                pc,
                arguments: Vec::new(),
                contents: Vec::new(),
                pointees: Vec::new(),
                stack_arguments: Vec::new(),
                outputs: Vec::new(),
                result,
                row: None,
            })
        });
        (step.target, step.callee, step.pc, step.result, step.row) =
            (target, None, pc, result, None);
        step.arguments.clear();
        step.contents.clear();
        step.pointees.clear();
        step.stack_arguments.clear();
        step.outputs.clear();
        step
    }

    /// Takes the arguments from a machine that is about to call `callee`.
    #[inline(always)]
    pub fn capture(&mut self, machine: &Machine, callee: Rc<Callee>) {
        for (kind, slot) in callee.signature.parameters.iter().zip(&callee.slots) {
            let bits = slot.get(machine);
            let start = self.contents.len() as u32;
            let has_content = !matches!(kind, ParameterKind::Scalar(_))
                && self.capture_content(machine, bits as u32, kind);
            let content = has_content.then_some(start..self.contents.len() as u32);
            self.arguments.push(Passed { bits, content });
        }
        if callee.stack_argument_size > 0 {
            let ranges = machine.folded_ranges(machine.stack_pointer(), callee.stack_argument_size);
            self.stack_arguments.extend(ranges);
        }
        self.callee = Some(callee);
    }

    /// Says whether `address` points to a whole value.
    fn capture_content(&mut self, machine: &Machine, address: u32, kind: &ParameterKind) -> bool {
        let (size, is_text, is_input, is_output) = match *kind {
            _ if address == 0 => return false,
            ParameterKind::Content {
                layout,
                input,
                output,
            } => (layout.size, false, input, output),
            _ => (RAM_BYTES, true, true, false),
        };
        let (start, pointees) = (self.contents.len(), self.pointees.len());
        for mut range in machine.folded_ranges(address, size) {
            let bytes = machine.bytes(range.start, range.len());
            let end = (is_text.then(|| bytes.iter().position(|&byte| byte == 0))).flatten();
            if let Some(end) = end {
                range.end = range.start + end as u32 + 1;
            }
            self.pointees.push(Pointee {
                range,
                argument: self.arguments.len(),
                offset: self.contents.len() - start,
                is_text,
                is_input,
                is_output,
            });
            self.contents
                .extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            if end.is_some() {
                return true;
            }
        }
        let is_whole = !is_text && self.contents.len() - start == size as usize;
        if !is_whole {
            self.contents.truncate(start);
            self.pointees.truncate(pointees);
        }
        is_whole
    }

    pub fn name(&self) -> Option<&'static str> {
        self.callee.as_ref().map(|callee| callee.symbol.name)
    }

    #[inline]
    pub fn result_kind(&self) -> ResultKind {
        (self.callee.as_ref()).map_or(ResultKind::Nothing, |callee| callee.signature.result)
    }

    #[inline]
    fn passed(&self) -> impl Iterator<Item = Given<'_>> {
        let kinds = self
            .callee
            .as_ref()
            .map_or(&[][..], |callee| &callee.signature.parameters);
        (kinds.iter().zip(&self.arguments)).map(|(kind, passed)| {
            (
                kind,
                passed.bits,
                passed
                    .content
                    .clone()
                    .map(|range| &self.contents[range.start as usize..range.end as usize]),
            )
        })
    }

    /// The memory for which the hook holds a copy of its own.
    #[inline]
    pub fn private_memory(&self) -> impl Iterator<Item = Range<u32>> {
        self.pointees.iter().map(|pointee| pointee.range.clone())
    }

    /// The bytes of `piece` in that memory.
    #[inline]
    pub fn private(&self, piece: Piece) -> Piece {
        if piece.is_empty() {
            piece
        } else {
            within_any(piece, self.private_memory())
        }
    }

    /// The same, in whole quadwords.
    pub fn beside_arguments(&self, piece: Piece) -> Piece {
        within_any(piece, self.private_memory().map(|range| quadwords(&range)))
    }

    /// The bytes of `piece` that were compared by content.
    #[inline]
    pub fn inputs(&self, piece: Piece) -> Piece {
        let inputs = self.pointees.iter().filter(|pointee| pointee.is_input);
        within_any(piece, inputs.map(|pointee| pointee.range.clone()))
    }

    /// What else the callee may read of the original's stack: arguments, and the rest of a string's quadwords.
    pub fn readable(&self, piece: Piece) -> Piece {
        let texts = self.pointees.iter().filter(|pointee| pointee.is_text);
        let texts = texts.map(|pointee| quadwords(&pointee.range));
        within_any(piece, texts.chain(self.stack_arguments.iter().cloned()))
    }

    /// Takes the result and the outputs from a machine in which the call has just returned.
    #[inline(always)]
    pub fn complete(&mut self, machine: &Machine, written: &ByteSet) {
        self.result = Slot::of_result(self.result_kind()).get(machine).into();
        for pointee in self.pointees.iter().filter(|pointee| pointee.is_output) {
            for piece in Piece::covering(pointee.range.clone()) {
                let bytes = machine.bytes(piece.line, LINE as usize).first_chunk();
                self.outputs.push(Output {
                    argument: pointee.argument,
                    offset: (pointee.offset + piece.line as usize)
                        .wrapping_sub(pointee.range.start as usize),
                    stored: written.common(piece),
                    bytes: *bytes.expect("that is a line's length"),
                });
            }
        }
    }

    /// Answers the hook's request with what the original got.
    #[inline(always)]
    pub fn reply(&self, mut request: Box<Request>) -> Reply {
        for output in &self.outputs {
            let Some(Argument::Content { bytes, .. }) = request.arguments.get_mut(output.argument)
            else {
                continue;
            };
            for run in output.stored.runs() {
                // A hook that declares the import twice may have a shorter value.
                let to = bytes
                    .get_mut(output.offset.wrapping_add(run.start)..)
                    .unwrap_or_default();
                let size = run.len().min(to.len());
                to[..size].copy_from_slice(&output.bytes[run][..size]);
            }
        }
        request.result = self.result;
        Some(request)
    }

    /// How the hook's `arguments` differ from the original's.
    #[cold]
    pub fn compare(&self, arguments: &[Argument]) -> Vec<ArgumentDifference> {
        let mut differences = Vec::new();
        let pairs = (1..).zip(self.passed().zip(arguments));
        let unlike = pairs.filter(|&(_, (given, argument))| !is_plainly(given, argument));
        for (number, ((&kind, bits, content), argument)) in unlike {
            let mut differ = |path: &str, original, hook| {
                differences.push(ArgumentDifference {
                    argument: format!("argument {number}{path}"),
                    original,
                    hook,
                });
            };
            match (kind, content, argument) {
                (
                    ParameterKind::Content { layout, .. },
                    Some(original),
                    Argument::Content { bytes, garbage },
                ) if original.len() == bytes.len() => {
                    let is_garbage = |offset| {
                        (garbage.as_ref())
                            .is_some_and(|(range, _)| range.contains(&(offset as u32)))
                    };
                    layout.for_each_leaf(0, &mut |offset, leaf| {
                        let range = offset as usize..(offset + leaf.size) as usize;
                        if (range.clone())
                            .any(|offset| original[offset] != bytes[offset] && !is_garbage(offset))
                        {
                            let show = |side: &[u8]| leaf.show(bits_of(&side[range.clone()]));
                            differ(&layout.leaf_at(offset).path, show(original), show(bytes));
                        }
                    });
                }
                _ => differ(
                    "",
                    show_passed((&kind, bits, content)),
                    show_argument(kind, argument),
                ),
            }
        }
        differences
    }

    /// Whether the hook asks for just this.
    #[inline(always)]
    pub fn answers(
        &self,
        Request {
            target, arguments, ..
        }: &Request,
    ) -> bool {
        if self.target != *target {
            return false;
        }
        for (given, argument) in self.passed().zip(arguments) {
            if !is_plainly(given, argument) {
                return self.compare(arguments).is_empty();
            }
        }
        true
    }

    /// The name under which reports count it.
    pub fn label(&self) -> String {
        label(self.target, self.name())
    }

    /// The step as a report shows it.
    pub fn show(&self) -> String {
        show_call(self.target, self.name(), self.passed().map(show_passed))
    }
}

/// Whether the hook's `argument` is the original's, without allowing for garbage.
#[inline(always)]
fn is_plainly((kind, passed, content): Given, argument: &Argument) -> bool {
    match (kind, content, argument) {
        (&ParameterKind::Scalar(layout), _, &Argument::Scalar(bits)) => {
            abi::significant(layout, passed) == abi::significant(layout, bits)
        }
        (ParameterKind::Text, _, &Argument::Scalar(bits)) => passed as u32 == bits as u32,
        (ParameterKind::Text, Some(original), Argument::Text { bytes, .. }) => original == bytes,
        (
            &ParameterKind::Content { input, .. },
            Some(original),
            Argument::Content { bytes, .. },
        ) => !input || original == bytes,
        _ => false,
    }
}

fn show_passed((kind, bits, content): Given) -> String {
    match (kind, content) {
        (&ParameterKind::Scalar(layout), _) => show_register(layout, bits),
        (ParameterKind::Text, Some(text)) => show_text(text),
        _ => format!("{:#010x}", bits as u32),
    }
}

/// An argument or result, as wide as it is compared.
pub(crate) fn show_register(layout: Layout, bits: u64) -> String {
    Layout {
        size: layout.size.max(u32::SIZE),
        ..layout
    }
    .show(bits.into())
}

fn show_text(text: &[u8]) -> String {
    let cut = if text.len() > MAX_SHOWN_TEXT {
        "..."
    } else {
        ""
    };
    format!(
        "\"{}\"{cut}",
        text[..text.len().min(MAX_SHOWN_TEXT)].escape_ascii()
    )
}

fn show_argument(kind: ParameterKind, argument: &Argument) -> String {
    match (kind, argument) {
        (ParameterKind::Scalar(layout), Argument::Scalar(bits)) => show_register(layout, *bits),
        (_, Argument::Scalar(bits)) => format!("{:#010x}", *bits as u32),
        (_, Argument::Text { bytes, .. }) => show_text(bytes),
        (_, Argument::Content { .. }) => "a value of its own".to_owned(),
    }
}

/// A hook's request as a report shows it.
pub(crate) fn show_request(request: &Request) -> String {
    let parameters = (request.callee.iter()).flat_map(|callee| &callee.signature.parameters);
    let arguments = parameters
        .copied()
        .zip(&request.arguments)
        .map(|(kind, argument)| show_argument(kind, argument));
    show_call(request.target, request.name(), arguments)
}

/// The name under which reports count a step.
pub(crate) fn label(target: Target, name: Option<&str>) -> String {
    match (target, name) {
        (_, Some(name)) => name.to_owned(),
        (Target::DeviceRead { address, .. } | Target::DeviceWrite { address, .. }, _) => {
            format!("device {address:#010x}")
        }
        _ => show_call(target, None, std::iter::empty()),
    }
}

fn show_call(
    target: Target,
    name: Option<&str>,
    arguments: impl Iterator<Item = String>,
) -> String {
    match (target, name) {
        (_, Some(name)) => format!("{name}({})", arguments.collect::<Vec<_>>().join(", ")),
        (Target::Function(address), _) => format!("function {address:#010x}"),
        (Target::Syscall(number), _) => match twinstep_machine::syscall::name(number) {
            Some(name) => format!("syscall {name}"),
            None => format!("syscall {number}"),
        },
        (Target::DeviceRead { address, size }, _) => {
            format!("a {size}-byte read of device {address:#010x}")
        }
        (
            Target::DeviceWrite {
                address,
                size,
                value,
            },
            _,
        ) => {
            format!("a {size}-byte write of {value:#x} to device {address:#010x}")
        }
    }
}
