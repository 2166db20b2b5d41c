//! An ordered set of numbers, such as the tasks that are ready.
//!
//! A key for each would leave a trail of deleted keys at the front, which every search for the first
//! must cross. So a set is bitmaps of runs of numbers, under a root that lists those in use.

use itertools::Itertools;

use crate::{
    Fault, View,
    keys::{self, Key},
    records::SetRoot,
    transaction::Transaction,
    view::Records,
};

/// The numbers in a run. It is part of the stored format.
const RUN: u64 = 2048;

type Bitmap = [u8; RUN as usize / 8];

/// The key of its root.
pub struct Set(pub Key);

impl Set {
    pub fn count(&self, view: &impl View) -> Result<u64, Fault> {
        Ok(self.root(view)?.count)
    }

    /// Its numbers from `first` on.
    pub fn from(
        self,
        view: &impl View,
        first: u64,
    ) -> Result<impl Iterator<Item = Result<u64, Fault>>, Fault> {
        let runs = self.root(view)?.runs.into_iter().filter(move |&run| run >= first / RUN);
        let numbers = runs.map(move |run| Ok(numbers(run, self.bitmap(view, run)?))).flatten_ok();
        Ok(numbers.filter_ok(move |&number| number >= first))
    }

    /// Adds the number, or takes it out.
    pub fn set(
        &self,
        state: &mut Transaction<impl View>,
        number: u64,
        is_in: bool,
    ) -> Result<(), Fault> {
        let (mut root, run) = (self.root(state)?, number / RUN);
        let place = root.runs.binary_search(&run);
        let mut bitmap = if place.is_ok() { self.bitmap(state, run)? } else { [0; _] };
        let (byte, bit) = (&mut bitmap[(number % RUN / 8) as usize], 1 << (number % 8));
        if (*byte & bit != 0) == is_in {
            return Ok(());
        }
        *byte ^= bit;
        root.count = root.count.saturating_add_signed(if is_in { 1 } else { -1 });
        match place {
            Ok(index) if bitmap == [0; _] => {
                root.runs.remove(index);
                state.delete(keys::run_of(&self.0, run));
            }
            _ => {
                place.err().into_iter().for_each(|index| root.runs.insert(index, run));
                state.put_bytes(keys::run_of(&self.0, run), &bitmap);
            }
        }
        state.put(self.0.clone(), &root);
        Ok(())
    }

    fn root(&self, view: &impl View) -> Result<SetRoot, Fault> {
        Ok(view.record(&self.0)?.unwrap_or_default())
    }

    fn bitmap(&self, view: &impl View, run: u64) -> Result<Bitmap, Fault> {
        let found = view.get(&keys::run_of(&self.0, run), |it| it.try_into().ok())?.flatten();
        found.ok_or_else(|| Fault::Damaged("a part of a set is missing".into()))
    }
}

fn numbers(run: u64, bitmap: Bitmap) -> impl Iterator<Item = u64> {
    let bytes = (0..).zip(bitmap).filter(|it| it.1 != 0);
    bytes.flat_map(move |(at, byte): (u64, u8)| {
        (0..8).filter(move |bit| byte >> bit & 1 == 1).map(move |bit| run * RUN + at * 8 + bit)
    })
}
