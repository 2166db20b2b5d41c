//! An ordered set of numbers, such as the tasks that are ready.
//!
//! A key for each would leave a trail of deleted keys at the front, which every search for the first
//! must cross. So a set is its count, bitmaps of runs of numbers, and a list of the runs in use. Most
//! changes leave that list alone, and so cost the same at any size. An empty set has no keys.

use std::iter;

use itertools::Itertools;

use crate::{
    Fault, View,
    keys::{self, Key},
    records::Number,
    transaction::Transaction,
    view::Records,
};

/// The numbers in a run. It is part of the stored format.
const RUN: u64 = 1024;
/// The list of runs lies where no run can.
const LIST: u64 = u64::MAX;

type Bitmap = [u8; RUN as usize / 8];

/// The key of its count.
pub struct Set(pub Key);

impl Set {
    pub fn count(&self, view: &impl View) -> Result<u64, Fault> {
        Ok(view.record::<Number>(&self.0)?.map_or(0, |it| it.value))
    }

    /// Its numbers from `first` on.
    pub fn from(self, view: &impl View, first: u64) -> impl Iterator<Item = Result<u64, Fault>> {
        let mut unseen = Some(first / RUN);
        let mut next_run = move || {
            let Some(run) = unseen.take().map(|it| self.run_from(view, it)).transpose()?.flatten()
            else {
                return Ok(None);
            };
            let missing = || Fault::Damaged("a part of a set is missing".into());
            let bitmap = self.bitmap(view, run)?.ok_or_else(missing)?;
            unseen = Some(run + 1);
            Ok(Some(numbers(run, bitmap)))
        };
        iter::from_fn(move || next_run().transpose()).flatten_ok().filter_ok(move |&it| it >= first)
    }

    /// Adds the number, or takes it out.
    pub fn set(
        &self,
        state: &mut Transaction<impl View>,
        number: u64,
        is_in: bool,
    ) -> Result<(), Fault> {
        let run = number / RUN;
        let stored = self.bitmap(state, run)?;
        let mut bitmap = stored.unwrap_or([0; _]);
        let (byte, bit) = (&mut bitmap[(number % RUN / 8) as usize], 1 << (number % 8));
        if (*byte & bit != 0) == is_in {
            return Ok(());
        }
        *byte ^= bit;
        let is_emptied = bitmap == [0; _];
        self.store(state, run, if is_emptied { &[] } else { &bitmap });
        if is_emptied || stored.is_none() {
            self.toggle_run(state, run)?;
        }
        match self.count(state)?.saturating_add_signed(if is_in { 1 } else { -1 }) {
            0 => state.delete(self.0.clone()),
            value => state.put(self.0.clone(), &Number { value }),
        }
        Ok(())
    }

    fn run_from(&self, view: &impl View, least: u64) -> Result<Option<u64>, Fault> {
        let search = |list: &[u8]| {
            let runs = list.as_chunks().0;
            runs.get(runs.partition_point(|it| *it < least.to_be_bytes())).copied()
        };
        Ok(view.get(&keys::run_of(&self.0, LIST), search)?.flatten().map(u64::from_be_bytes))
    }

    fn toggle_run(&self, state: &mut Transaction<impl View>, run: u64) -> Result<(), Fault> {
        let list = state.get(&keys::run_of(&self.0, LIST), |it| it.as_chunks().0.to_vec())?;
        let (mut runs, run) = (list.unwrap_or_default(), run.to_be_bytes());
        match runs.binary_search(&run) {
            Ok(index) => drop(runs.remove(index)),
            Err(index) => runs.insert(index, run),
        }
        self.store(state, LIST, runs.as_flattened());
        Ok(())
    }

    fn store(&self, state: &mut Transaction<impl View>, part: u64, bytes: &[u8]) {
        let key = keys::run_of(&self.0, part);
        if bytes.is_empty() { state.delete(key) } else { state.put_bytes(key, bytes) }
    }

    fn bitmap(&self, view: &impl View, run: u64) -> Result<Option<Bitmap>, Fault> {
        let found = view.get(&keys::run_of(&self.0, run), |it| it.try_into())?.transpose();
        found.map_err(|_| Fault::Undecodable("a part of a set".into()))
    }
}

fn numbers(run: u64, bitmap: Bitmap) -> impl Iterator<Item = u64> {
    let bytes = (0..).zip(bitmap).filter(|it| it.1 != 0);
    bytes.flat_map(move |(at, byte): (u64, u8)| {
        (0..8).filter(move |bit| byte >> bit & 1 == 1).map(move |bit| run * RUN + at * 8 + bit)
    })
}
