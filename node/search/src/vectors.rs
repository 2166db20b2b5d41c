//! Embeddings, at a byte for each dimension. A search compares the query with every one in its scope.

/// An embedding of length 1: a scale, and then eight dimensions in each number.
#[derive(Clone, Debug)]
pub struct Vector(pub(crate) Vec<u64>);

impl Vector {
    /// `None` if it has no direction.
    pub fn new(dimensions: &[f32]) -> Option<Self> {
        let length = dimensions.iter().map(|it| it * it).sum::<f32>().sqrt();
        let step = dimensions.iter().map(|it| it.abs()).fold(0.0, f32::max) / f32::from(i8::MAX);
        let scale = Some(step / length).filter(|it| it.is_normal())?;
        let pack = |eight: &[f32]| {
            u64::from_le_bytes(std::array::from_fn(|at| {
                eight.get(at).map_or(0, |it| (it / step).round() as i8 as u8)
            }))
        };
        Some(Self(
            [scale.to_bits().into()].into_iter().chain(dimensions.chunks(8).map(pack)).collect(),
        ))
    }

    /// The cosine to the nearest of an entry's vectors, and which that is.
    pub(crate) fn nearest(&self, stored: &[u64]) -> Option<(f32, usize)> {
        let scale = |vector: &[u64]| f32::from_bits(vector[0] as u32);
        let cosine = |other: &[u64]| {
            let product = |(a, b): (&u64, &u64)| {
                let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
                pairs.map(|(a, b)| i32::from(a as i8) * i32::from(b as i8)).sum::<i32>()
            };
            self.0[1..].iter().zip(&other[1..]).map(product).sum::<i32>() as f32
                * scale(&self.0)
                * scale(other)
        };
        let is_comparable = stored.len().is_multiple_of(self.0.len());
        stored
            .chunks_exact(self.0.len())
            .filter(|_| is_comparable)
            .map(cosine)
            .zip(0..)
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }
}
