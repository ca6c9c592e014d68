//! Out-of-bag accounts: each row hears only from the members whose bags left it out.
//!
//! Rows are kept in pages of a fixed size, and every sum runs over members, rows and pages in
//! order. So the figures depend neither on threads nor on how the members arrive.

use super::Forest;
use super::predict::STEPS_PER_WALK;
use crate::parallel::Workers;
use crate::resample::Bags;
use crate::table::{Matrix, Outputs, Targets, Tile};
use crate::tree::{LeafValue, leading_class};
use crate::{Result, ensure, memory};

const PAGE_ROWS: usize = 256;

/// Bytes for the bit sets of the bags, and the pages' losses, of the members handled at once.
const ROUND_BYTES: usize = 1 << 24;

/// The weighted loss of the rows that have a prediction, and their weight.
#[derive(Debug, Clone, Copy, Default)]
struct Loss {
    sum: f64,
    weight: f64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Account {
    members: u32,
    /// With one output of classes: the class that leads.
    leader: u32,
    loss: f64,
}

#[derive(Debug, Clone)]
struct Page {
    first_row: usize,
    accounts: Vec<Account>,
    /// Rows by width.
    sums: Vec<f64>,
    /// For numbers, rows by width: the members' squared distances from their mean (Welford).
    squares: Vec<f64>,
    loss: Loss,
}

#[derive(Debug, Clone)]
struct Scoring {
    targets: Targets,
    weights: Option<Vec<f64>>,
    width: usize,
    hard: bool,
}

#[derive(Debug, Clone)]
pub struct OutOfBag {
    scoring: Scoring,
    pages: Vec<Page>,
    curve: Vec<f64>,
}

impl Page {
    #[inline(always)]
    fn hear(&mut self, place: usize, value: LeafValue, scoring: &Scoring) {
        let Scoring { targets, weights, width, hard } = scoring;
        let (row, outputs) = (self.first_row + place, targets.outputs());
        let account = &mut self.accounts[place];
        let sums = &mut self.sums[place * width..][..*width];
        let (before, after) = (f64::from(account.members), f64::from(account.members + 1));
        let mut hear_numbers = |numbers: &[f64], sums: &mut [f64]| {
            let mut loss = 0.0;
            for (k, &number) in numbers.iter().enumerate() {
                let old_mean = if before > 0.0 { sums[k] / before } else { number };
                sums[k] += number;
                let mean = sums[k] / after;
                self.squares[place * width + k] += (number - old_mean) * (number - mean);
                let residual = mean - targets.numbers()[row * width + k];
                loss += residual * residual;
            }
            loss
        };
        let loss = match (value, outputs) {
            (LeafValue::Class(class), Outputs::Classes(_)) => {
                sums[class as usize] += 1.0;
                let (own, leading) = (sums[class as usize], sums[account.leader as usize]);
                let leads = (own > leading) | ((own == leading) & (class < account.leader));
                account.leader = std::hint::select_unpredictable(leads, class, account.leader);
                f64::from(u8::from(account.leader != targets.classes()[row]))
            }
            (LeafValue::Number(number), Outputs::Numbers(_)) => hear_numbers(&[number], sums),
            (LeafValue::Vector(numbers), Outputs::Numbers(_)) => hear_numbers(numbers, sums),
            _ => {
                value.vote(outputs, *hard, sums);
                let mut wrong = 0.0;
                for (output, span) in outputs.class_spans().enumerate() {
                    account.leader = leading_class(&sums[span]) as u32;
                    let truth = targets.classes()[row * outputs.count() + output];
                    wrong += f64::from(u8::from(account.leader != truth));
                }
                wrong
            }
        };
        account.members += 1;
        account.loss = loss * weights.as_ref().map_or(1.0, |weights| weights[row]);
    }

    /// Totals the loss afresh: a running total would keep the rounding of large early errors.
    fn total(&mut self, scoring: &Scoring) -> Loss {
        let mut sums = [0.0; 4];
        for accounts in self.accounts.chunks(4) {
            sums.iter_mut().zip(accounts).for_each(|(sum, account)| *sum += account.loss);
        }
        self.loss.sum = sums.iter().sum();
        let heard = self.accounts.iter().zip(self.first_row..).filter(|(a, _)| a.members > 0);
        self.loss.weight = match &scoring.weights {
            Some(weights) => heard.map(|(_, row)| weights[row]).sum(),
            None => heard.count() as f64,
        };
        self.loss
    }
}

impl OutOfBag {
    pub fn new(targets: Targets, weights: Option<Vec<f64>>, hard: bool) -> Result<Self> {
        let (rows, width) = (targets.rows(), targets.outputs().width());
        let given = weights.as_ref().map_or(rows, Vec::len);
        ensure!(given == rows, "there are {given} weights for {rows} rows");
        let squares = if matches!(targets.outputs(), Outputs::Numbers(_)) { width } else { 0 };
        let page = |first_row: usize| {
            let rows = PAGE_ROWS.min(rows - first_row);
            Ok(Page {
                first_row,
                accounts: memory::filled(rows, Account::default())?,
                sums: memory::filled(rows * width, 0.0)?,
                squares: memory::filled(rows * squares, 0.0)?,
                loss: Loss::default(),
            })
        };
        let pages = (0..rows).step_by(PAGE_ROWS).map(page).collect::<Result<_>>()?;
        Ok(Self { scoring: Scoring { targets, weights, width, hard }, pages, curve: Vec::new() })
    }

    /// Adds the trees of `forest`, which are members `start`, `start + 1`, ... of `bags`.
    pub fn add_trees(
        &mut self,
        forest: &Forest,
        matrix: &Matrix,
        bags: &Bags,
        start: usize,
        workers: &Workers,
    ) -> Result<()> {
        forest.check_columns(matrix)?;
        let (scoring, rows) = (&self.scoring, self.scoring.targets.rows());
        ensure!(
            matrix.rows() == rows
                && bags.plan().rows == rows
                && forest.outputs() == scoring.targets.outputs(),
            "the trees, bags and X do not match the {rows} targets"
        );
        let height = forest.tile_height(matrix, workers.threads());
        let members_per_round = (ROUND_BYTES / (rows / 4 + 1)).max(workers.threads());
        for (round, trees) in forest.trees().chunks(members_per_round).enumerate() {
            let first = start + round * members_per_round;
            let left_out = workers.map(
                first..first + trees.len(),
                3 * rows * trees.len(),
                Vec::new,
                |counts, member| {
                    bags.counts(member, counts)?;
                    memory::collect(counts.chunks(64).map(zeros_as_bits))
                },
            )?;
            let tasks = self.pages.chunks_mut(height.div_ceil(PAGE_ROWS));
            let steps = rows * trees.len() * STEPS_PER_WALK / 2;
            let losses = workers.map(tasks, steps, Tile::default, |tile, pages| {
                let first_row = pages[0].first_row;
                let end = rows.min(first_row + pages.len() * PAGE_ROWS);
                tile.read(matrix, first_row..end)?;
                let (mut absent, mut leaves) = (Vec::new(), vec![0; end - first_row]);
                let mut losses = Vec::with_capacity(trees.len() * pages.len());
                for (tree, left_out) in trees.iter().zip(&left_out) {
                    workers.checkpoint()?;
                    list_bits(&left_out[first_row / 64..end.div_ceil(64)], &mut absent);
                    tree.walk(tile, &absent, &mut leaves);
                    for (&row, &leaf) in absent.iter().zip(&leaves) {
                        let (page, place) = (row as usize / PAGE_ROWS, row as usize % PAGE_ROWS);
                        pages[page].hear(place, tree.value(leaf as usize), scoring);
                    }
                    losses.extend(pages.iter_mut().map(|page| page.total(scoring)));
                }
                Ok(losses)
            })?;
            self.curve.extend((0..trees.len()).map(|member| {
                let of_member = losses.iter().flat_map(|losses| {
                    let pages = losses.len() / trees.len();
                    &losses[member * pages..][..pages]
                });
                scoring.mean_loss(of_member.copied())
            }));
        }
        Ok(())
    }

    /// Adds any learner's predictions, rows by width, for the rows that it left out.
    pub fn add_member(&mut self, rows: &[u32], predictions: &[f64]) -> Result<()> {
        let scoring = &self.scoring;
        ensure!(
            predictions.len() == rows.len() * scoring.width
                && rows.iter().all(|&row| (row as usize) < scoring.targets.rows()),
            "a member's predictions do not match its {} out-of-bag rows",
            rows.len()
        );
        for (&row, prediction) in rows.iter().zip(predictions.chunks(scoring.width)) {
            let page = &mut self.pages[row as usize / PAGE_ROWS];
            page.hear(row as usize % PAGE_ROWS, LeafValue::Vector(prediction), scoring);
        }
        self.curve.push(scoring.mean_loss(self.pages.iter_mut().map(|page| page.total(scoring))));
        Ok(())
    }

    pub fn outputs(&self) -> &Outputs {
        self.scoring.targets.outputs()
    }

    /// The error after each member.
    pub fn curve(&self) -> &[f64] {
        &self.curve
    }

    pub fn counts(&self) -> Vec<u32> {
        self.pages.iter().flat_map(|page| &page.accounts).map(|account| account.members).collect()
    }

    /// Rows by width; NaN for a row that no member left out.
    pub fn predictions(&self) -> Result<Vec<f64>> {
        self.per_member(|page| &page.sums)
    }

    /// For numbers, rows by width: the standard deviation of the members' predictions.
    pub fn spread(&self) -> Result<Vec<f64>> {
        let mut variances = self.per_member(|page| &page.squares)?;
        variances.iter_mut().for_each(|variance| *variance = variance.abs().sqrt());
        Ok(variances)
    }

    fn per_member(&self, totals: impl Fn(&Page) -> &[f64]) -> Result<Vec<f64>> {
        let mut means = Vec::new();
        memory::reserve(&mut means, self.pages.iter().map(|page| totals(page).len()).sum())?;
        for page in &self.pages {
            for (totals, account) in totals(page).chunks(self.scoring.width).zip(&page.accounts) {
                means.extend(totals.iter().map(|total| total / f64::from(account.members)));
            }
        }
        Ok(means)
    }
}

impl Scoring {
    fn mean_loss(&self, pages: impl Iterator<Item = Loss>) -> f64 {
        let (sum, weight) =
            pages.fold((0.0, 0.0), |all, page| (all.0 + page.sum, all.1 + page.weight));
        sum / weight / self.targets.outputs().count() as f64
    }
}

fn zeros_as_bits(counts: &[u32]) -> u64 {
    counts.iter().rev().fold(0, |bits, &count| bits << 1 | u64::from(count == 0))
}

fn list_bits(words: &[u64], positions: &mut Vec<u32>) {
    positions.clear();
    for (&word, base) in words.iter().zip((0..).step_by(64)) {
        let mut rest = word;
        positions.extend((0..word.count_ones()).map(|_| {
            let bit = rest.trailing_zeros();
            rest &= rest - 1;
            base + bit
        }));
    }
}
