//! Loading a node's classes, and giving each that is present a place in the sums.

use super::{Classes, Slot, WHOLE};
use crate::split::tally::loss::Loss;
use crate::split::tally::{CHANNELS, Loaded};
use crate::table::Sample;
use crate::{Result, memory};

/// Marks a class that is in the node, until it has a place.
const NOTED: u32 = u32::MAX;

/// A cast without the saturation of `as`.
#[inline(always)]
fn whole_number(number: f64) -> usize {
    (number + WHOLE).to_bits() as u32 as usize
}

impl<L: Loss, const SINGLE: bool> Classes<'_, L, SINGLE> {
    /// Loads the samples with their weights as whole numbers of `step`.
    #[inline(always)]
    pub(super) fn load_in_steps(
        &mut self,
        samples: &[Sample],
        step: f64,
        steps: impl Fn(&Sample) -> i64,
    ) -> Result<Loaded> {
        let outputs = self.outputs();
        let (targets, first_class) = (self.targets, &self.first_class);
        let class_of = |sample: &Sample, output: usize| {
            (if SINGLE { 0 } else { first_class[output] })
                + whole_number(targets.of(sample, output))
        };
        let slots = memory::scratch(&mut self.slots, (samples.len() + 1) * outputs)?;
        slots[samples.len() * outputs..].fill(Slot::default());
        let (counted, class_at) = (&mut self.counted[..], &mut self.class_at[..]);
        let mut next = CHANNELS;
        // A slot holds its class until the places are known.
        let mut present = 0_u64;
        for (sample, slots) in samples.iter().zip(slots.chunks_exact_mut(outputs)) {
            for (output, slot) in slots.iter_mut().enumerate() {
                let (class, steps) = (class_of(sample, output), steps(sample));
                counted[class] += steps;
                present |= 1 << (class % 64);
                *slot = Slot { weight: steps as f64 * step, rows: 1.0, place: class as u32 };
            }
        }
        let slots = &mut slots[..samples.len() * outputs];
        if counted.len() <= 64 {
            while present != 0 {
                (class_at[next], next, present) =
                    (present.trailing_zeros(), next + 1, present & (present - 1));
            }
        } else {
            for slot in &*slots {
                class_at[next] = slot.place;
                next += usize::from(
                    std::mem::replace(&mut self.place_of[slot.place as usize], NOTED) != NOTED,
                );
            }
            // In the order of the classes either way, which fixes the order of sums over them.
            class_at[CHANNELS..next].sort_unstable();
        }
        let (totals, shares, place_of) =
            (&mut self.totals[..], &mut self.shares[..], &mut self.place_of[..]);
        let mut all = 0;
        for place in CHANNELS..next {
            let count = std::mem::take(&mut counted[class_at[place] as usize]);
            (place_of[class_at[place] as usize], totals[place]) =
                (place as u32, count as f64 * step);
            all += count;
        }
        let weight = (all / outputs as i64) as f64 * step;
        let (per_weight, mut impurity, mut squared_shares) = (1.0 / weight, 0.0, 0.0);
        for (share, total) in shares[CHANNELS..next].iter_mut().zip(&totals[CHANNELS..]) {
            *share = total * per_weight;
            squared_shares += *share * *share;
            impurity +=
                if L::IS_SQUARED { *share * (weight - total) } else { -total * libm::log(*share) };
        }
        shares[next..next + 3].fill(0.0);
        slots.iter_mut().for_each(|slot| slot.place = place_of[slot.place as usize]);
        (self.weight, self.lightest, self.channels, self.squared_shares) =
            (weight, step, next - CHANNELS, squared_shares);

        Ok(Loaded {
            weight,
            perfect_gain: impurity,
            gain_unit: self.impurity_factor / outputs as f64,
            is_portable: false,
        })
    }
}
