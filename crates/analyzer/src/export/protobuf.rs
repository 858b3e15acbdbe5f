//! As much of the protocol buffers wire format as a Perfetto trace needs.

/// A message being encoded. Each method appends the field of the given number.
#[derive(Default)]
pub(super) struct Message(pub(super) Vec<u8>);

impl Message {
    pub(super) fn number(self, field: u64, value: impl Into<u64>) -> Self {
        self.varint(field << 3).varint(value.into())
    }

    pub(super) fn fixed64(self, field: u64, value: u64) -> Self {
        self.varint(field << 3 | 1).raw(&value.to_le_bytes())
    }

    pub(super) fn text(self, field: u64, text: &str) -> Self {
        self.delimited(field, text.as_bytes())
    }

    pub(super) fn message(self, field: u64, message: Self) -> Self {
        self.delimited(field, &message.0)
    }

    fn delimited(self, field: u64, bytes: &[u8]) -> Self {
        self.varint(field << 3 | 2).varint(bytes.len() as u64).raw(bytes)
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.raw(&[value as u8])
    }
}
