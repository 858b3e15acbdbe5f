//! How a number is stored.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::read) struct NumberType {
    pub(in crate::read) kind: NumberKind,
    /// 1, 2, 4 or 8, and for a float one of the last two.
    pub(in crate::read) bytes: u64,
    pub(in crate::read) is_big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::read) enum NumberKind {
    Signed,
    Unsigned,
    Float,
}

impl NumberType {
    /// The whole numbers in `bytes`, or a float's bits. Any bytes left over are ignored.
    pub(in crate::read) fn decode(self, bytes: &[u8]) -> Vec<i64> {
        match self.bytes {
            1 => self.decode_as::<1>(bytes),
            2 => self.decode_as::<2>(bytes),
            4 => self.decode_as::<4>(bytes),
            _ => self.decode_as::<8>(bytes),
        }
    }

    fn decode_as<const BYTES: usize>(self, bytes: &[u8]) -> Vec<i64> {
        let spare = 64 - 8 * BYTES;
        let decode = |number: &[u8; BYTES]| {
            let mut word = [0; 8];
            word[..BYTES].copy_from_slice(number);
            let at_top = match self.is_big_endian {
                true => u64::from_be_bytes(word),
                false => u64::from_le_bytes(word) << spare,
            };
            match self.kind {
                NumberKind::Signed => at_top as i64 >> spare,
                _ => (at_top >> spare) as i64,
            }
        };
        bytes.as_chunks().0.iter().map(decode).collect()
    }

    /// The value of what [`decode`](Self::decode) gave.
    #[inline]
    pub(super) fn real(self, decoded: i64) -> f64 {
        match (self.kind, self.bytes) {
            (NumberKind::Float, 8) => f64::from_bits(decoded as u64),
            (NumberKind::Float, _) => f32::from_bits(decoded as u32).into(),
            (NumberKind::Signed, _) => decoded as f64,
            (NumberKind::Unsigned, _) => decoded as u64 as f64,
        }
    }
}
