//! Adding up values of which some are unknown. A sum of nothing known is unknown, never 0.

use crate::money::Usd;

/// Adds what is known. `None` if nothing is.
pub fn sum(values: impl IntoIterator<Item = Option<i64>>) -> Option<i64> {
    values.into_iter().flatten().reduce(i64::saturating_add)
}

pub fn sum_usd(values: impl IntoIterator<Item = Option<Usd>>) -> Option<Usd> {
    sum(values.into_iter().map(|value| value.map(Usd::nanos))).map(Usd::from_nanos)
}

/// The value below which `share` of the values lie, interpolated between neighbours. It reorders them.
pub fn quantile(values: &mut [i64], share: f64) -> Option<i64> {
    let place = values.len().checked_sub(1)? as f64 * share;
    let (_, &mut low, above) = values.select_nth_unstable(place.floor() as usize);
    let high = above.iter().copied().min().unwrap_or(low);
    Some(low + ((high - low) as f64 * place.fract()).round() as i64)
}
