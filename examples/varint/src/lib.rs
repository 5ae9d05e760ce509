//! Numbers in as few bytes as they need. An example for Casebook: its bug is left in on purpose.

/// Seven bits to a byte, the lowest first. Every byte but the last has its top bit set.
pub fn encode(mut number: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

/// The inverse of `encode`. `None` if the bytes end too soon.
pub fn decode(bytes: &[u8]) -> Option<u32> {
    let last = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    Some(bytes[..=last].iter().rev().fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_hundred_takes_two_bytes() {
        assert_eq!(encode(300), [0xac, 0x02]);
    }
}
