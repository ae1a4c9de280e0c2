use crate::Width::{Bits32, Bits64};
use crate::{Address, Args, Host, Item, Never, Ptr, Unknown, Value, ValueType, Width};

describe! {
    const LAST: i32 = -1;
    enum Colour: u8 { Red, Blue = 7 }
    flags Mode: u32 { READ = 1, WRITE = 4 }
    newtype Class: i32 { FINE = 0 }
    struct Inner { colour: Colour, length: isize }
    struct Outer { mode: Mode, first: Inner, second: Inner, next: Ptr<Inner> as const, total: u64, class: Class }
    trait Imports in "test", "my_" {
        fn add(base: Address, step: isize, extra: i64) -> Address, pauses;
        fn paint(colour: Colour, second: Colour, mode: Mode) -> bool;
        fn give_up() -> Never = "give-up";
    }
}

impl Host for Width {
    type Stop = Unknown;

    fn width(&self) -> Width {
        *self
    }
}

impl Imports for Width {
    fn add(&mut self, base: Address, step: isize, extra: i64) -> Result<Address, Unknown> {
        Ok(base.offset(step as i64 + extra, *self))
    }

    fn paint(&mut self, first: Colour, second: Colour, mode: Mode) -> Result<bool, Unknown> {
        let is_writing = mode.contains(Mode::READ | Mode::WRITE) && mode & Mode::READ == Mode::READ;
        Ok(second == first && is_writing)
    }

    fn give_up(&mut self) -> Result<Never, Unknown> {
        Err(Unknown {
            kind: "end",
            number: 0,
        })
    }
}

fn call(mut width: Width, index: usize, given: &[u64]) -> Result<u64, Unknown> {
    let mut args = Args::default();
    args[..given.len()].copy_from_slice(given);
    (Width::functions()[index].body)(&mut width, &args)
}

#[test]
fn an_import_has_the_signature_of_its_width() {
    use ValueType::{I32, I64};
    let [add, paint, give_up] = [0, 1, 2].map(|index| Width::functions()[index].import);
    assert_eq!((add.module, add.name, add.pauses), ("test", "my_add", true));
    assert_eq!(add.params(Bits32).collect::<Vec<_>>(), [I32, I32, I64]);
    assert_eq!(add.params(Bits64).collect::<Vec<_>>(), [I64, I64, I64]);
    assert_eq!(
        [add.result(Bits32), add.result(Bits64)],
        [Some(I32), Some(I64)]
    );
    assert_eq!(paint.params(Bits64).collect::<Vec<_>>(), [I32, I32, I32]);
    assert_eq!(
        (give_up.name, give_up.pauses, give_up.result(Bits64)),
        ("give-up", false, None)
    );
    assert!(matches!(
        DESCRIPTION,
        [Item::Constants(..), .., Item::Imports([_, _, _])]
    ));
}

#[test]
fn a_long_is_extended_and_an_address_wraps_by_the_width() {
    assert_eq!(call(Bits32, 0, &[16, 0xffff_fff0, 1]), Ok(1));
    assert_eq!(call(Bits64, 0, &[16, 0xffff_fff0, 1]), Ok(0x1_0000_0001));
    assert_eq!(
        call(Bits32, 0, &[0, 0, u64::MAX]),
        Ok(Bits32.last_address().0)
    );
    assert_eq!(
        call(Bits64, 0, &[0, 0, u64::MAX]),
        Ok(Bits64.last_address().0)
    );
}

#[test]
fn a_number_that_a_type_lacks_stops_the_call() {
    let unknown = |kind, number| Err(Unknown { kind, number });
    assert_eq!(call(Bits32, 1, &[7, 7, 5]), Ok(1));
    assert_eq!(call(Bits32, 1, &[7, 0, 5]), Ok(0));
    assert_eq!(call(Bits32, 1, &[3, 7, 5]), unknown("Colour", 3));
    assert_eq!(call(Bits32, 1, &[256 + 7, 7, 5]), unknown("u8", 263));
    assert_eq!(call(Bits32, 1, &[7, 7, 2]), unknown("Mode", 2));
}

#[test]
fn a_struct_is_laid_out_as_c_does_at_each_width() {
    let inner = Inner {
        colour: Colour::Blue,
        length: LAST as isize,
    };
    let outer = Outer {
        mode: Mode::WRITE,
        first: inner,
        second: Inner { length: 2, ..inner },
        next: Address(9).cast(),
        total: 1 << 40,
        class: Class::FINE,
    };
    let max = u32::MAX;
    let narrow: &[u32] = &[4, 7, max, 7, 2, 9, 0, 256, 0, 0];
    let wide: &[u32] = &[4, 0, 7, 0, max, max, 7, 0, 2, 0, 9, 0, 0, 256, 0, 0];
    for (width, words) in [(Bits32, narrow), (Bits64, wide)] {
        let expected: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut bytes = vec![0; Outer::size(width)];
        outer.encode(&mut bytes, width);
        assert_eq!(bytes, expected);
        assert_eq!(Outer::decode(&bytes, width), Ok(outer));
        let total = Ptr::<Outer>::NULL.at(1, width).field(Outer::total, width);
        assert_eq!(total.address(), Address(width.pick(40 + 24, 64 + 48)));
    }
}
