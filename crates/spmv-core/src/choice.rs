//! Enums whose values users name on a command line.

/// Declares an enum with `ALL`, `name`, `Display`, and a `FromStr` that ignores case.
macro_rules! choice {
    (
        $(#[$about:meta])*
        pub enum $name:ident { $($(#[$meaning:meta])* $variant:ident = $text:literal,)+ }
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$meaning])* $variant,)+ }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in flags and results.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                let named = |choice: &Self| choice.name().eq_ignore_ascii_case(text.trim());
                Self::ALL.iter().copied().find(named).ok_or_else(|| {
                    $crate::Error::input(format!("'{text}' is none of {}", [$($text),+].join(", ")))
                })
            }
        }
    };
}

pub(crate) use choice;
