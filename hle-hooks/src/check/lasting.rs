//! State that a hook cannot set, and that outlives a call: COP0, FCR31 and VU0.

use twinstep_ee_core::Registers;
use twinstep_ee_core::cop0::register;
use twinstep_machine::Machine;

const FIRST_VECTOR: usize = 32;
const FIRST_CONTROL: usize = 64;
/// VU0's integer registers, then the flags, R, I and Q, as CFC2 numbers them.
const CONTROLS: usize = 23;
const ACCUMULATOR: usize = FIRST_CONTROL + CONTROLS;

/// A bit for each register: COP0's, and then those numbered above.
type RegisterSet = u128;

/// The registers of COP0 and VU0 at one moment.
#[derive(Clone)]
struct Snapshot {
    cop0: [u32; 32],
    vu0: twinstep_vu0::Registers,
}

impl Snapshot {
    #[inline]
    fn of(machine: &Machine) -> Self {
        let cpu = &machine.ee().cpu;
        let mut cop0 = cpu.cop0.registers;
        // Any interrupt changes these two.
        (cop0[register::CAUSE], cop0[register::EPC]) = (0, 0);
        Self {
            cop0,
            vu0: cpu.registers.vu0.registers,
        }
    }

    fn controls(&self) -> [u32; CONTROLS] {
        let mut registers = Registers::new();
        registers.vu0.registers = self.vu0;
        std::array::from_fn(|index| registers.vu0_control(index))
    }

    fn changes(&self, later: &Self) -> RegisterSet {
        let cop0 = differing(&self.cop0, &later.cop0);
        if bytemuck::bytes_of(&self.vu0) == bytemuck::bytes_of(&later.vu0) {
            return cop0;
        }
        cop0 | differing(&self.vu0.vf, &later.vu0.vf) << FIRST_VECTOR
            | differing(&self.controls(), &later.controls()) << FIRST_CONTROL
            | RegisterSet::from(self.vu0.accumulator != later.vu0.accumulator) << ACCUMULATOR
    }
}

#[inline]
fn differing<T: PartialEq>(before: &[T], after: &[T]) -> RegisterSet {
    if before == after {
        return 0;
    }
    let pairs = before.iter().zip(after).rev();
    pairs.fold(0, |set, (before, after)| {
        set << 1 | RegisterSet::from(before != after)
    })
}

fn name(register: usize) -> String {
    match register {
        ACCUMULATOR => "VU0 ACC".to_owned(),
        FIRST_CONTROL.. => format!("VU0 vi{}", register - FIRST_CONTROL),
        FIRST_VECTOR.. => format!("VU0 vf{}", register - FIRST_VECTOR),
        _ => format!("COP0 register {register}"),
    }
}

/// The part of [`LastingChanges`] that is about COP0 and VU0.
struct Coprocessors {
    at_entry: Snapshot,
    at_last_step: Snapshot,
    changed_by_body: RegisterSet,
    /// VU0's own stores reach it without a trace, and it is too large to compare at every step.
    vu0_memory: Vec<u8>,
    has_taken_steps: bool,
}

impl Coprocessors {
    #[inline(never)]
    fn new(machine: &Machine) -> Box<Self> {
        let at_entry = Snapshot::of(machine);
        Box::new(Self {
            at_last_step: at_entry.clone(),
            at_entry,
            changed_by_body: 0,
            vu0_memory: machine.ee().cpu.registers.vu0.data.to_vec(),
            has_taken_steps: false,
        })
    }

    #[inline(never)]
    fn leave_body(&mut self, machine: &Machine) {
        self.changed_by_body |= self.at_last_step.changes(&Snapshot::of(machine));
    }

    #[inline(never)]
    fn resume_body(&mut self, machine: &Machine) {
        (self.at_last_step, self.has_taken_steps) = (Snapshot::of(machine), true);
    }

    #[inline(never)]
    fn at_return(&self, machine: &Machine) -> Vec<String> {
        let now = Snapshot::of(machine);
        let by_body = self.changed_by_body | self.at_last_step.changes(&now);
        let mut names = Vec::new();
        if by_body != 0 {
            let changes = by_body & self.at_entry.changes(&now);
            names.extend(
                (0..=ACCUMULATOR)
                    .filter(|index| changes >> index & 1 == 1)
                    .map(name),
            );
        }
        if (by_body >> FIRST_VECTOR != 0 || !self.has_taken_steps)
            && self.vu0_memory != machine.ee().cpu.registers.vu0.data
        {
            names.push("VU0 data memory".to_owned());
        }
        names
    }
}

/// Follows one call, to tell what its body changed from what its imports did.
#[derive(Default)]
pub(crate) struct LastingChanges {
    fcr31_at_entry: u32,
    /// `None` once the body has changed it.
    fcr31_at_last_step: Option<u32>,
    /// `None` for a body that has no instruction for them.
    coprocessors: Option<Box<Coprocessors>>,
}

#[inline]
fn fcr31(machine: &Machine) -> u32 {
    machine.ee().cpu.registers.fcr31()
}

impl LastingChanges {
    #[inline]
    pub fn new(machine: &Machine, may_use_coprocessors: bool) -> Self {
        let fcr31_at_entry = fcr31(machine);
        Self {
            fcr31_at_entry,
            fcr31_at_last_step: Some(fcr31_at_entry),
            coprocessors: may_use_coprocessors.then(|| Coprocessors::new(machine)),
        }
    }

    /// The body stops for a step in which guest code runs.
    #[inline]
    pub fn leave_body(&mut self, machine: &Machine) {
        self.fcr31_at_last_step
            .take_if(|before| *before != fcr31(machine));
        if let Some(others) = &mut self.coprocessors {
            others.leave_body(machine);
        }
    }

    #[inline]
    pub fn resume_body(&mut self, machine: &Machine) {
        self.fcr31_at_last_step = self.fcr31_at_last_step.map(|_| fcr31(machine));
        if let Some(others) = &mut self.coprocessors {
            others.resume_body(machine);
        }
    }

    /// What the body changed and does not have its first value at the return.
    #[inline]
    pub fn at_return(&self, machine: &Machine) -> Vec<String> {
        let mut names =
            (self.coprocessors.as_ref()).map_or_else(Vec::new, |others| others.at_return(machine));
        let now = fcr31(machine);
        if self.fcr31_at_last_step != Some(now) && self.fcr31_at_entry != now {
            names.push("FCR31".to_owned());
        }
        names
    }
}
