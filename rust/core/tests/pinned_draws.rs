//! Saved models rebuild their bags from seeds: a change to any draw here breaks the file format.

use bagrs_core::resample::{Purpose, Sampler, Scheme, Stream};

const LABELS: [u32; 10] = [0, 1, 0, 2, 1, 0, 2, 2, 0, 1];

fn stream(purpose: Purpose) -> Stream {
    Stream::new(7, 3, purpose)
}

fn drawn(sampler: &Sampler) -> Vec<u32> {
    let mut rows = Vec::new();
    sampler.draw(&mut stream(Purpose::Resample), |row| rows.push(row));
    rows
}

#[test]
fn each_purpose_has_its_pinned_stream() {
    assert_eq!(stream(Purpose::Resample).word(), 0x4ad1_63b7_304f_1b47);
    assert_eq!(stream(Purpose::Growth).word(), 0xda56_d078_81a6_9ef3);
    assert_eq!(stream(Purpose::Columns).word(), 0xc307_752f_6620_5927);
    assert_eq!(stream(Purpose::Permutation).word(), 0xa9b0_62ff_b6ab_27f2);
}

#[test]
fn each_scheme_draws_its_pinned_rows() {
    let pinned: [(&str, f64, &[u32]); 8] = [
        ("iid", 1.0, &[2, 9, 2, 2, 4, 5, 2, 1, 0, 9]),
        ("stratified", 1.0, &[2, 0, 5, 5, 4, 4, 1, 3, 3, 7]),
        ("balanced", 1.0, &[2, 0, 5, 4, 4, 1, 3, 3, 7]),
        ("cluster", 1.0, &[0, 2, 5, 8, 3, 6, 7, 1, 4, 9]),
        ("poisson", 1.0, &[4, 5, 2, 1, 0, 9, 4, 0]),
        ("stationary", 2.5, &[2, 3, 0, 3, 5, 6, 3, 3, 4, 5]),
        ("circular", 3.0, &[2, 3, 4, 4, 5, 6, 0, 1, 2, 7]),
        ("moving", 3.0, &[2, 3, 4, 3, 4, 5, 0, 1, 2, 6]),
    ];
    for (name, block_length, rows) in pinned {
        let scheme = Scheme::named(name, Some(&LABELS), Some(block_length)).unwrap();
        assert_eq!(drawn(&Sampler::new(scheme, 10).unwrap()), rows, "{name}");
    }
}

#[test]
fn draws_from_many_rows_are_pinned() {
    let sampler = Sampler::sized(Scheme::Iid, 100_000, 4, true).unwrap();
    assert_eq!(drawn(&sampler), [29225, 75304, 45216, 51906]);
}

#[test]
fn drawing_without_replacement_is_pinned() {
    assert_eq!(drawn(&Sampler::sized(Scheme::Iid, 10, 4, false).unwrap()), [0, 2, 7, 8]);
}

#[test]
fn dirichlet_weights_are_pinned() {
    let mut weights = [0.0; 3];
    Sampler::dirichlet(&mut stream(Purpose::Resample), &mut weights);
    assert_eq!(weights, [0.2803522475471206, 0.18089109477683277, 0.5387566576760465]);
}
