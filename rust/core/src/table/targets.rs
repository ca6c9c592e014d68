//! What is predicted.

use super::MOST_COLUMNS;
use crate::{Result, ensure, memory};

/// The shape of a prediction: one number per output, or the class shares of each output in turn.
#[derive(Debug, Clone, PartialEq)]
pub enum Outputs {
    Numbers(usize),
    /// The number of classes of each output.
    Classes(Vec<u32>),
}

impl Outputs {
    pub fn count(&self) -> usize {
        match self {
            Self::Numbers(count) => *count,
            Self::Classes(classes) => classes.len(),
        }
    }

    /// The numbers in one prediction.
    pub fn width(&self) -> usize {
        match self {
            Self::Numbers(count) => *count,
            Self::Classes(classes) => classes.iter().map(|&count| count as usize).sum(),
        }
    }

    /// Where each output's shares lie in a prediction; nothing for numbers.
    pub fn class_spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let classes = if let Self::Classes(classes) = self { &classes[..] } else { &[] };
        classes.iter().scan(0, |end, &count| {
            *end += count as usize;
            Some(*end - count as usize..*end)
        })
    }
}

/// Checked targets, rows by outputs. Only one of the two vectors is filled.
#[derive(Debug, Clone)]
pub struct Targets {
    outputs: Outputs,
    numbers: Vec<f64>,
    classes: Vec<u32>,
}

impl Targets {
    pub fn of_numbers(numbers: &[f64], outputs: usize) -> Result<Self> {
        ensure!(outputs > 0, "y has no columns");
        if let Some(at) = numbers.iter().position(|number| !number.is_finite()) {
            ensure!(false, "y must be finite, got {} in row {}", numbers[at], at / outputs);
        }
        let numbers = memory::collect(numbers.iter().copied())?;
        Ok(Self { outputs: Outputs::Numbers(outputs), numbers, classes: Vec::new() })
    }

    pub fn of_classes(classes: &[u32], counts: Vec<u32>) -> Result<Self> {
        ensure!(!counts.is_empty(), "y has no columns");
        for (&class, &count) in classes.iter().zip(counts.iter().cycle()) {
            ensure!(class < count, "y has class number {class}, but only {count} classes");
        }
        let outputs = Outputs::Classes(counts);
        let width = outputs.width();
        ensure!(width <= MOST_COLUMNS, "y has {width} classes; the limit is {MOST_COLUMNS}");
        Ok(Self {
            outputs,
            numbers: Vec::new(),
            classes: memory::collect(classes.iter().copied())?,
        })
    }

    pub fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    pub fn rows(&self) -> usize {
        (self.numbers.len() + self.classes.len()) / self.outputs.count()
    }

    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    pub fn classes(&self) -> &[u32] {
        &self.classes
    }
}

/// A row in a bag. Its first target travels with it, to be read in sequence.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Sample {
    pub row: u32,
    /// The weight, if the bag's weights are whole.
    pub count: u32,
    pub target: f64,
}

/// A bag's weights by row, unless they are whole and so travel in its samples.
#[derive(Debug, Clone, Copy)]
pub struct Weights<'a>(pub Option<&'a [f64]>);

impl Weights<'_> {
    #[inline(always)]
    pub fn are_whole(self) -> bool {
        self.0.is_none()
    }

    #[inline(always)]
    pub fn of(self, sample: &Sample) -> f64 {
        self.0.map_or(f64::from(sample.count as i32), |weights| weights[sample.row as usize])
    }

    #[inline(always)]
    pub fn total(self, samples: &[Sample]) -> f64 {
        match self.0 {
            None => samples.iter().map(|sample| sample.count).sum::<u32>().into(),
            Some(_) => samples.iter().map(|sample| self.of(sample)).sum(),
        }
    }
}

impl Targets {
    /// One target as a number, be it a class.
    #[inline]
    pub fn get(&self, row: u32, output: usize) -> f64 {
        let at = row as usize * self.outputs.count() + output;
        if self.classes.is_empty() { self.numbers[at] } else { f64::from(self.classes[at]) }
    }

    /// Like [`Self::get`], without a look-up for the first output.
    #[inline(always)]
    pub fn of(&self, sample: &Sample, output: usize) -> f64 {
        if output == 0 { sample.target } else { self.get(sample.row, output) }
    }

    #[inline]
    pub fn all_equal(&self, samples: &[Sample]) -> bool {
        (0..self.outputs.count()).all(|output| {
            let first = self.of(&samples[0], output);
            samples[1..].iter().all(|sample| self.of(sample, output) == first)
        })
    }
}
