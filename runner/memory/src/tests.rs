use crate::{Error, Mapping, Memory, Reservation, Source, Span, read_vectored, write_vectored};
use rove_abi::sdk::LoopSite;
use rove_abi::{Address, Width};
use std::sync::atomic::Ordering::SeqCst;

#[test]
fn every_access_ends_at_the_end_of_the_memory() {
    let mapping = Mapping::new(4096).unwrap();
    let memory = Memory::new(mapping.span(), Width::Bits32);
    let outside = |address, length| Error::OutOfBounds {
        address: Address(address),
        length,
    };
    assert_eq!(memory.write(Address(4092).cast(), 7_u32), Ok(()));
    assert_eq!(memory.read(Address(4092).cast()), Ok(7_u32));
    assert_eq!(
        memory.write(Address(4093).cast(), 7_u32),
        Err(outside(4093, 4))
    );
    assert_eq!(
        memory.read::<u64>(Address(u64::MAX).cast()),
        Err(outside(u64::MAX, 8))
    );
    assert_eq!(
        memory.span(Address(1), usize::MAX).err(),
        Some(outside(1, usize::MAX))
    );
    assert!(memory.span(Address(4096), 0).is_ok() && memory.span(Address(4097), 0).is_err());
    assert!(memory.array::<u64>(Address(8).cast(), 1 << 61).is_err());

    let array = memory.array::<u32>(Address(4084).cast(), 2).unwrap();
    assert_eq!(array.set(1, 5), Ok(()));
    assert_eq!(array.iter().collect::<Vec<_>>(), [Ok(0), Ok(5)]);
    assert_eq!(array.get(2), Err(outside(4092, 4)));
}

#[test]
fn a_struct_takes_the_room_of_the_memory_s_width() {
    let mapping = Mapping::new(4096).unwrap();
    let site = LoopSite {
        file: Address(1).cast(),
        file_length: 2,
        body: Address(3).cast(),
        body_length: 4,
        line: 5,
    };
    for (width, size) in [(Width::Bits32, 20), (Width::Bits64, 40)] {
        let (memory, last) = (Memory::new(mapping.span(), width), Address(4096 - size));
        assert_eq!(memory.write(last.cast(), site), Ok(()));
        assert_eq!(memory.read(last.cast()), Ok(site));
        assert_eq!(memory.read(last.cast().field(LoopSite::line, width)), Ok(5));
        assert!(memory.write((last + 1).cast(), site).is_err());
    }
}

#[test]
fn only_an_atomic_must_be_aligned() {
    let mapping = Mapping::new(4096).unwrap();
    let (memory, address) = (Memory::new(mapping.span(), Width::Bits32), Address(4));
    memory.write(address.cast(), 0x2_0000_0001_u64).unwrap();
    assert_eq!(memory.atomic_u32(address.cast()).unwrap().load(SeqCst), 1);
    let misaligned = Error::Misaligned {
        address,
        alignment: 8,
    };
    assert_eq!(memory.atomic_u64(address.cast()).err(), Some(misaligned));
    assert!(memory.atomic_u64(Address(4096).cast()).is_err());
}

#[test]
fn a_string_ends_at_its_nul_its_limit_or_the_memory_s_end() {
    let mut bytes = *b"one\0two";
    let memory = Memory::new(&mut bytes[..], Width::Bits32);
    let read = |start, most| memory.c_string(Address(start).cast(), most);
    assert_eq!(read(0, 99).unwrap(), b"one");
    assert_eq!(read(0, 2).unwrap(), b"on");
    assert_eq!(read(4, 99).unwrap(), b"two");
    assert!(read(8, 99).is_err());
}

#[test]
fn a_copy_is_as_long_as_its_shorter_side_and_may_overlap() {
    let mut bytes = *b"abcdefgh";
    let span = Span::from(&mut bytes[..]);
    assert_eq!(span.split_at(2).1.copy_from(span), 6);
    assert_eq!(span.copy_from(&b"X"[..]), 1);
    span.update::<2>(&b"12345"[..], |from, into| [into[0], from[1]]);
    assert_eq!(span.to_vec(), b"X2a4cdef");
    assert!(span.slice(6, 2).is_some() && span.slice(7, 2).is_none());
    assert!(span.split_at(9).1.is_empty());
}

#[test]
fn the_kernel_gathers_and_scatters() {
    let file = tempfile::tempfile().unwrap();
    let parts = [&b"ab"[..], b"", b"cde"].map(Source::from);
    assert_eq!(write_vectored(&file, &parts, Some(1)).unwrap(), 5);
    assert_eq!(write_vectored(&file, &parts[..1], None).unwrap(), 2);
    let mut bytes = [b'.'; 8];
    let (first, second) = Span::from(&mut bytes[..]).split_at(6);
    assert_eq!(read_vectored(&file, &[second, first], Some(0)).unwrap(), 6);
    assert_eq!(
        read_vectored(&file, &[first.split_at(5).1], None).unwrap(),
        1
    );
    assert_eq!(&bytes, b"bcde.bab");
    assert!(read_vectored(&file, &[], Some(u64::MAX)).is_err());
}

#[test]
fn only_the_whole_pages_of_a_span_are_discarded() {
    let page = rustix::param::page_size();
    let mapping = Mapping::new(3 * page).unwrap();
    mapping.span().fill(1);
    mapping.span().slice(1, 3 * page - 2).unwrap().discard();
    let zeros: Vec<bool> = mapping.span().chunks(page).map(Span::is_zero).collect();
    assert_eq!(zeros, [false, true, false]);
}

#[test]
fn a_reservation_grows_in_place_and_its_null_guard_is_refused() {
    let page = rustix::param::page_size();
    let reservation = Reservation::new(4 * page, page, page).unwrap();
    let view = || Memory::new(reservation.span(), Width::Bits64).with_null_guard(page as u32);
    let [last_guarded, first, later] = [page - 1, page, 3 * page].map(|it| Address(it as u64));
    reservation.extend_to(2 * page).unwrap();
    let before = view();
    assert_eq!(before.write(first.cast(), 7_u8), Ok(()));
    assert!(before.read::<u8>(later.cast()).is_err());
    reservation.extend_to(4 * page).unwrap();
    assert!(reservation.extend_to(5 * page).is_err());
    assert_eq!(before.read(first.cast()), Ok(7_u8));
    assert_eq!(view().read(later.cast()), Ok(0_u8));

    for address in [Address::NULL, last_guarded] {
        let refused = Some(Error::Null { address });
        assert_eq!(view().span(address, 2).err(), refused);
        assert_eq!(view().c_string(address.cast(), 9).err(), refused);
        assert_eq!(view().atomic_u32(address.cast()).err(), refused);
        assert!(view().span(address, 0).is_ok());
    }
}
