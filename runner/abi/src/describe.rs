//! The language of the descriptions.

use crate::{Import, Type};

/// One entry of a module's `DESCRIPTION`, from which the guests' bindings are written.
#[derive(Debug)]
pub enum Item {
    /// A type's variants or flags, under its name, or one constant, under none.
    Constants(&'static str, &'static [Constant]),
    Struct(Type),
    Imports(&'static [Import]),
}

#[derive(Debug)]
pub struct Constant {
    pub name: &'static str,
    /// Its name in a public header, if it has one.
    pub public: &'static str,
    pub value: i128,
}

/// Implements [`Scalar`](crate::Scalar), from its type and the bodies of its two functions.
macro_rules! scalar {
    (<$t:ident: $bound:ident> $($rest:tt)*) => { scalar!(@[$t: $bound] $($rest)*); };
    (@[$($generics:tt)*] $name:ty: $type:expr, |$bits:pat_param, $width:pat_param| $from:expr, |$value:pat_param| $to:expr) => {
        impl<$($generics)*> Scalar for $name {
            const TYPE: Type = $type;

            #[inline(always)]
            fn from_bits($bits: u64, $width: Width) -> Result<Self, Unknown> {
                $from
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    };
    ($($rest:tt)*) => { scalar!(@[] $($rest)*); };
}

/// Defines a module's items, all public, and lists them in its `DESCRIPTION`. C gets them in this order.
///
/// | item | is |
/// | --- | --- |
/// | `const NOT_YET: i32 = -1;` | a constant |
/// | `enum Kind: u32 { Parallel, League = 2 }` | a closed set. Other numbers are [`Unknown`](crate::Unknown) |
/// | `flags Mode: u32 { BLOCKING = 1 }` | a set of bits. Other bits are `Unknown` |
/// | `newtype Class: u32 { SUCCESS = 0 }` | any number, some of which have names |
/// | `struct Block { length: i32, stride: isize }` | a C struct. `usize` and `isize` are as wide as a pointer |
/// | `trait Imports in ROVE, "mpi_" { fn start(request: u32) -> i32, pauses; }` | imports, with their module and prefix |
///
/// After the name of a constant, a variant or a struct, `as MPI_MAX` says that a public header
/// declares it so. The generated header then only asserts that the two agree. After the type of a
/// field or a parameter, `as const`, `as MPI_Comm` or `as "const char *"` is its spelling in C, and
/// `= name` is a field's name there. After a function, `= "name"` is the name that is imported.
macro_rules! describe {
    (@pauses) => { true };

    (@constant $name:ident $($public:ident)?, $value:expr) => {
        $crate::Constant {
            name: stringify!($name),
            public: concat!($(stringify!($public))?),
            value: $value as i128,
        }
    };

    (@declaration $name:ident, $type:ty, [$($c_type:tt)?], $($c_name:ident)?) => {
        $crate::Declaration {
            name: stringify!($name),
            ty: <$type as $crate::Value>::LAYOUT,
            c_name: concat!($(stringify!($c_name))?),
            c_type: concat!($(stringify!($c_type))?),
        }
    };

    // A type that is stored as `$repr`. `$check` refuses the numbers that it lacks.
    (@number $name:ident, $repr:ident, |$number:ident| $check:expr, |$value:ident| $to:expr) => {
        const _: () = {
            use $crate::{Scalar, Type, Unknown, Width};

            impl TryFrom<$repr> for $name {
                type Error = Unknown;

                #[inline(always)]
                fn try_from($number: $repr) -> Result<Self, Unknown> {
                    $check.ok_or(Unknown { kind: stringify!($name), number: $number as _ })
                }
            }

            scalar!($name: $repr::TYPE, |bits, width| $repr::from_bits(bits, width)?.try_into(), |$value| $to.to_bits());
        };
    };

    (@newtype $(#[$meta:meta])* $name:ident, $repr:ident, $($(#[$inner:meta])* $constant:ident = $value:expr,)*) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $repr);

        impl $name {
            $($(#[$inner])* pub const $constant: Self = Self($value);)*
        }
    };

    (@[$($items:tt)*]) => {
        pub const DESCRIPTION: &[$crate::Item] = &[$($items)*];
    };

    (@[$($items:tt)*] $(#[$meta:meta])* const $name:ident: $type:ty $(as $public:ident)? = $value:expr; $($rest:tt)*) => {
        $(#[$meta])*
        pub const $name: $type = $value;

        describe!(@[$($items)* $crate::Item::Constants(
            "", &[describe!(@constant $name $($public)?, $name)],
        ),] $($rest)*);
    };

    (@[$($items:tt)*] $(#[$meta:meta])* enum $name:ident: $repr:ident {
        $($(#[$inner:meta])* $variant:ident $(as $public:ident)? $(= $value:expr)?),* $(,)?
    } $($rest:tt)*) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr($repr)]
        pub enum $name {
            $($(#[$inner])* $variant $(= $value)?,)*
        }

        describe!(@number $name, $repr, |number| match number {
            $(_ if number == Self::$variant as $repr => Some(Self::$variant),)*
            _ => None,
        }, |variant| variant as $repr);
        describe!(@[$($items)* $crate::Item::Constants(
            stringify!($name), &[$(describe!(@constant $variant $($public)?, $name::$variant),)*],
        ),] $($rest)*);
    };

    (@[$($items:tt)*] $(#[$meta:meta])* flags $name:ident: $repr:ident {
        $($(#[$inner:meta])* $flag:ident $(as $public:ident)? = $value:expr),* $(,)?
    } $($rest:tt)*) => {
        describe!(@newtype $(#[$meta])* $name, $repr, $($(#[$inner])* $flag = $value,)*);

        impl $name {
            #[inline(always)]
            pub const fn contains(self, flags: Self) -> bool {
                self.0 & flags.0 == flags.0
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            #[inline(always)]
            fn bitor(self, flags: Self) -> Self {
                Self(self.0 | flags.0)
            }
        }

        impl std::ops::BitAnd for $name {
            type Output = Self;

            #[inline(always)]
            fn bitand(self, flags: Self) -> Self {
                Self(self.0 & flags.0)
            }
        }

        describe!(@number $name, $repr, |bits| (bits & !($(Self::$flag.0)|*) == 0).then_some(Self(bits)), |flags| flags.0);
        describe!(@[$($items)* $crate::Item::Constants(
            stringify!($name), &[$(describe!(@constant $flag $($public)?, $name::$flag.0),)*],
        ),] $($rest)*);
    };

    (@[$($items:tt)*] $(#[$meta:meta])* newtype $name:ident: $repr:ident {
        $($(#[$inner:meta])* $constant:ident $(as $public:ident)? = $value:expr),* $(,)?
    } $($rest:tt)*) => {
        describe!(@newtype $(#[$meta])* $name, $repr, $($(#[$inner])* $constant = $value,)*);
        const _: () = {
            use $crate::{Scalar, Type, Unknown, Width};
            scalar!($name: $repr::TYPE, |bits, width| $repr::from_bits(bits, width).map(Self), |it| it.0.to_bits());
        };
        describe!(@[$($items)* $crate::Item::Constants(
            stringify!($name), &[$(describe!(@constant $constant $($public)?, $name::$constant.0),)*],
        ),] $($rest)*);
    };

    (@[$($items:tt)*] $(#[$meta:meta])* struct $name:ident $(as $public:ident)? {
        $($(#[$inner:meta])* $field:ident: $type:ty $(as $c_type:tt)? $(= $c_name:ident)?),* $(,)?
    } $($rest:tt)*) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name {
            $($(#[$inner])* pub $field: $type,)*
        }

        #[allow(non_camel_case_types, non_upper_case_globals)]
        const _: () = {
            enum FieldIndex { $($field,)* }
            const FIELDS: &[$crate::Declaration] = &[$(describe!(@declaration $field, $type, [$($c_type)?], $($c_name)?),)*];

            impl $name {
                $(pub const $field: $crate::Field<Self, $type> = $crate::Field::new(FIELDS, FieldIndex::$field as usize);)*
            }

            impl $crate::Value for $name {
                const LAYOUT: $crate::Type = $crate::Type::Struct {
                    name: stringify!($name),
                    public: concat!($(stringify!($public))?),
                    fields: FIELDS,
                };

                #[inline(always)]
                fn decode(bytes: &[u8], width: $crate::Width) -> Result<Self, $crate::Unknown> {
                    Ok(Self { $($field: $crate::Value::decode(&bytes[Self::$field.offset(width)..], width)?,)* })
                }

                #[inline(always)]
                fn encode(self, bytes: &mut [u8], width: $crate::Width) {
                    $($crate::Value::encode(self.$field, &mut bytes[Self::$field.offset(width)..], width);)*
                }
            }
        };
        describe!(@[$($items)* $crate::Item::Struct(<$name as $crate::Value>::LAYOUT),] $($rest)*);
    };

    (@[$($items:tt)*] $(#[$meta:meta])* trait $name:ident in $module:expr, $prefix:literal {$(
        $(#[$inner:meta])*
        fn $function:ident($($param:ident: $type:ty $(as $c_type:tt)?),* $(,)?)
            $(-> $result:ty)? $(= $import:literal)? $(, $pauses:ident)?;
    )*} $($rest:tt)*) => {
        /// The imports of the trait that has this name, in its order.
        #[allow(non_upper_case_globals, unused_parens)]
        pub const $name: &[$crate::Import] = &[$($crate::Import {
            module: $module,
            name: [$($import,)? concat!($prefix, stringify!($function))][0],
            pauses: false $(|| describe!(@$pauses))?,
            params: &[$(describe!(@declaration $param, $type, [$($c_type)?],),)*],
            result: <($($result)?) as $crate::Scalar>::TYPE,
        },)*];

        $(#[$meta])*
        #[allow(non_camel_case_types, unused_parens, unused_variables, clippy::too_many_arguments)]
        pub trait $name: $crate::Host {
            $($(#[$inner])* fn $function(&mut self, $($param: $type),*) -> Result<($($result)?), Self::Stop>;)*

            /// Each of these imports, with its body.
            fn functions<'a>() -> &'a [$crate::Function<Self>] {
                enum ImportIndex { $($function,)* }
                const { &[$($crate::Function {
                    import: &$name[ImportIndex::$function as usize],
                    body: |host, &[$($param,)* ..]| {
                        let width = <Self as $crate::Host>::width(host);
                        <Self as $name>::$function(host, $($crate::Scalar::from_bits($param, width)?),*)
                            .map($crate::Scalar::to_bits)
                    },
                },)*] }
            }
        }
        describe!(@[$($items)* $crate::Item::Imports($name),] $($rest)*);
    };

    (@[$($items:tt)*] $($rest:tt)*) => {
        compile_error!(concat!("this item is not in the language of descriptions: ", stringify!($($rest)*)));
    };

    ($($description:tt)*) => { describe!(@[] $($description)*); };
}
