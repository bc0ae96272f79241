//! Address translation.

use crate::guest::{DATA, Guest};
use twinstep_ee_core::Access::{Load, Store};
use twinstep_ee_core::Exception::*;
use twinstep_ee_core::cop0::register::{BAD_VADDR, CAUSE, CONTEXT, ENTRY_HI, STATUS};

pub const GLOBAL: u32 = 1;
pub const VALID: u32 = 2;
pub const WRITABLE: u32 = 4;
pub const USABLE: u32 = GLOBAL | VALID | WRITABLE;

const FIRST_WORD: u64 = 0x8382_8180;
const FREE: u32 = 0x4000_0000;

/// The EntryLo of a page at `physical`.
pub const fn page(physical: u32, flags: u32) -> u32 {
    physical >> 6 | flags
}

/// Lines that write the TLB's last entry.
fn map(entry_hi: u32, page_bytes: u32, [even, odd]: [u32; 2]) -> String {
    let page_mask = 2 * page_bytes - 0x2000;
    let moves = [(0, 47), (2, even), (3, odd), (5, page_mask), (10, entry_hi)];
    moves
        .map(|(register, value)| format!("la t0, {value}; mtc0 t0, {register};"))
        .concat()
        + "tlbwi"
}

fn read(setup: &str, address: u32) -> Guest {
    Guest::new(&format!("{setup}; la t0, {address}; lwu v0, 0(t0)"))
}

#[test]
fn the_usual_map_mirrors_ram_and_leaves_out_the_kernel() {
    for mirror in [0x2000_0000, 0x3000_0000] {
        assert_eq!(read("", mirror + DATA).run().get("v0"), FIRST_WORD);
        assert_eq!(
            Guest::new("sb zero, 0(a0)")
                .with("a0", (mirror + DATA).into())
                .run()
                .data[..2],
            [0, 0x81]
        );
    }
    for address in [0, 0x7_fffc, 0x0200_0000, 0x7000_4000] {
        assert_eq!(
            read("", address).run_to_exception().exception,
            TlbRefill {
                address,
                access: Load
            }
        );
    }
}

#[test]
fn only_the_kernel_reaches_the_unmapped_segments() {
    for address in [0x8000_0000 + DATA, 0xa000_0000 + DATA] {
        assert_eq!(
            read("", address).run_to_exception().exception,
            AddressError {
                address,
                access: Load
            }
        );
        let in_kernel_mode = read("", address).prepare(|cpu| cpu.cop0.registers[STATUS] = 0);
        assert_eq!(in_kernel_mode.run().get("v0"), FIRST_WORD);
    }
}

#[test]
fn every_page_size_has_an_even_and_an_odd_page() {
    for size in (12..=24).step_by(2).map(|bits| 1 << bits) {
        let (frame, within) = (DATA & !(size - 1), DATA % size);
        let setup = map(FREE, size, [page(0, GLOBAL), page(frame, USABLE)]);
        assert_eq!(
            read(&setup, FREE + size + within).run().get("v0"),
            FIRST_WORD,
            "{size:#x}"
        );
        let fault = |address| read(&setup, address).run_to_exception().exception;
        let (last_even, beyond) = (FREE + size - 4, FREE + 2 * size);
        assert_eq!(
            fault(last_even),
            TlbInvalid {
                address: last_even,
                access: Load
            }
        );
        assert_eq!(
            fault(beyond),
            TlbRefill {
                address: beyond,
                access: Load
            }
        );
    }
}

#[test]
fn an_entry_belongs_to_its_address_space_unless_both_pages_are_global() {
    for (flags, space, is_found) in [
        ([VALID; 2], 5, true),
        ([VALID; 2], 6, false),
        ([USABLE, VALID], 6, false),
        ([USABLE; 2], 6, true),
    ] {
        let setup = map(FREE | 5, 0x1000, flags.map(|flags| page(DATA, flags)));
        // The first load leaves a translation behind that must not outlive the switch.
        let guest = read(
            &format!("{setup}; la t0, {FREE}; lw t0, 0(t0); la t0, {space}; mtc0 t0, 10"),
            FREE,
        );
        let expected = if is_found {
            Break
        } else {
            TlbRefill {
                address: FREE,
                access: Load,
            }
        };
        assert_eq!(
            guest.run_to_exception().exception,
            expected,
            "{flags:?} in {space}"
        );
    }
}

#[test]
fn a_clean_page_can_be_read_and_not_written() {
    let setup = map(FREE, 0x1000, [page(DATA, GLOBAL | VALID); 2]);
    let stopped = Guest::new(&format!("{setup}; lwu v0, 0(a0); sb zero, 1(a0)"))
        .with("a0", FREE.into())
        .run_to_exception();
    assert_eq!(
        (stopped.exception, stopped.get("v0"), stopped.data[1]),
        (TlbModified { address: FREE + 1 }, FIRST_WORD, 0x81)
    );
    let (cop0, pc) = stopped.entered();
    assert_eq!(
        [cop0[CAUSE], cop0[BAD_VADDR], pc],
        [1 << 2, FREE + 1, 0x8000_0180]
    );
}

#[test]
fn a_miss_sets_up_the_refill_handler() {
    let address = 0x4567_89ac;
    let guest = Guest::new("la t0, 9; mtc0 t0, 10; sw zero, 0(a0)").with("a0", address.into());
    let stopped = guest.run_to_exception();
    assert_eq!(
        stopped.exception,
        TlbRefill {
            address,
            access: Store
        }
    );
    let (cop0, pc) = stopped.entered();
    assert_eq!(
        [
            cop0[CAUSE],
            cop0[BAD_VADDR],
            cop0[ENTRY_HI],
            cop0[CONTEXT],
            pc
        ],
        [3 << 2, address, 0x4567_8009, 0x0022_b3c0, 0x8000_0000]
    );
}

#[test]
fn rewriting_an_entry_moves_its_page_at_once() {
    let [first, second] =
        [DATA + 0x1000, DATA].map(|frame| map(0x1_0000, 0x1000, [page(frame, USABLE); 2]));
    let stopped = Guest::new(&format!("{first}; lwu v1, 0(a0); {second}; lwu v0, 0(a0)"))
        .with("a0", 0x1_0000)
        .run();
    assert_eq!([stopped.get("v1"), stopped.get("v0")], [0, FIRST_WORD]);
}

#[test]
fn the_scratchpad_is_16_kib_wherever_it_is_mapped() {
    let setup = map(FREE, 0x1000, [1 << 31 | USABLE, USABLE]);
    let store = format!("{setup}; la t0, 0x7000_3ffc; sw s0, 0(t0)");
    assert_eq!(read(&store, FREE + 0x3ffc).run().get("v0"), DATA.into());
    assert_eq!(read(&store, FREE + 0x1ffc).run().get("v0"), 0);
}

#[test]
fn probing_and_reading_give_an_entry_back() {
    let pages = [page(DATA, VALID), page(DATA + 0x4000, VALID | WRITABLE)];
    let setup = map(FREE | 3, 0x4000, pages);
    let probe = |entry_hi: u32| {
        format!("{setup}; la t0, {entry_hi}; mtc0 t0, 10; mtc0 zero, 0; tlbp; mfc0 v0, 0")
    };
    assert_ne!(Guest::new(&probe(FREE | 4)).run().get("v0") & 1 << 31, 0);
    let read_back = "mtc0 zero, 2; mtc0 zero, 3; mtc0 zero, 5; tlbr; mfc0 a0, 2; mfc0 a1, 3; mfc0 a2, 5; mfc0 a3, 10";
    let stopped = Guest::new(&format!("{}; {read_back}", probe(FREE | 0x6003))).run();
    assert_eq!(
        ["v0", "a0", "a1", "a2", "a3"].map(|name| stopped.get(name) as u32),
        [47, pages[0], pages[1], 0x6000, FREE | 3]
    );
}

#[test]
fn an_address_wraps_around_to_the_first_page() {
    let setup = map(0, 0x1000, [page(0, USABLE); 2]);
    // Either half of the base register may be set, or both.
    let source = format!(
        "{setup}; addiu t1, a0, 0; addiu t2, zero, 9;
         again: addiu t1, t1, -4; sw t2, 0x100(t1); lw t3, 0x100(a0); lw v1, 0x100(t1); addu v0, v0, v1;
         addiu t2, t2, -1; bgtz t2, again; addiu a0, a0, -4"
    );
    let stopped = Guest::new(&source).with("a0", 0xffff_fff0).run();
    assert_eq!((stopped.get("v0"), stopped.get("t3")), (45, 2));
}
