//! The commitment: a Merkle tree over the values of U's rows at every point of F but zero.
//!
//! Node N + j is leaf j, and node n has the children 2n and 2n + 1. The prover has one coset of columns at a time,
//! and keeps no node within a *twig* of eight leaves. It grows a twig again to open it. That is an eighth of the
//! tree's memory for a twentieth more hashing, so servers and small devices run the same prover.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use tacita_core::Buffer;
use tacita_kernels::spread;

use super::interpolation::{power, powers};
use super::labels::Label;
use super::matrix::{Matrix, write_entries};
use super::shape::{LEAVES, Scheme};
use crate::lattice::ntt;
use crate::parameters::index;
use crate::ring::Ring;

/// The points that one transform evaluates at. Coset u is the first, times 3^u.
const COSET: usize = 128;
const TWIG_LEVELS: usize = 3;
const TWIG: usize = 1 << TWIG_LEVELS;

/// The hashes of one tree.
#[derive(Clone, Copy)]
pub(super) struct Hasher<'a> {
    pub(super) scheme: &'a Scheme,
    pub(super) salt: &'a [u8],
}

pub(super) struct Tree<'a> {
    hasher: Hasher<'a>,
    coins: &'a [u8],
    /// U, transposed: a row for each power.
    coefficients: Matrix,
    /// By number, down to the top of each twig.
    nodes: Buffer,
}

/// What a proof shows of some leaves.
pub(super) struct Opening {
    /// One in each row.
    pub(super) columns: Matrix,
    pub(super) tapes: Vec<u8>,
    /// Their [`siblings`], and then zeros to fill T nodes.
    pub(super) nodes: Vec<u8>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(hasher: Hasher<'a>, coins: &'a [u8], coefficients: Matrix) -> Self {
        let len = hasher.scheme.digest_len();
        let mut nodes = Buffer::zeros(2 * LEAVES / TWIG * len);
        let mut tree = Self { hasher, coins, coefficients, nodes: Buffer::default() };
        let twigs = nodes[LEAVES / TWIG * len..].chunks_mut(COSET / TWIG * len);
        spread::map(twigs.enumerate(), |(coset, tops)| {
            let (_, levels) = tree.grow(coset * COSET, &tree.coset(coset));
            tops.copy_from_slice(&levels[TWIG_LEVELS]);
        });
        let mut end = LEAVES / TWIG;
        while end > 1 {
            let start = end.div_ceil(2);
            let parents = hasher.parents(start, &nodes[2 * start * len..2 * end * len]);
            nodes[start * len..end * len].copy_from_slice(&parents);
            end = start;
        }
        tree.nodes = nodes;
        tree
    }

    pub(super) fn root(&self) -> &[u8] {
        self.hasher.node(&self.nodes, 1)
    }

    /// It takes the tree, since a second opening would reveal the key.
    pub(super) fn open(self, leaves: &[usize]) -> Opening {
        let Scheme { nodes: most, .. } = *self.hasher.scheme;
        let (len, tape_len) = (self.hasher.scheme.digest_len(), self.hasher.scheme.tape_len());
        let siblings = siblings(leaves);
        let mut opening = Opening {
            columns: Matrix::zeros(leaves.len(), self.coefficients.width()),
            tapes: Vec::with_capacity(leaves.len() * tape_len),
            nodes: alloc::vec![0; most * len],
        };
        let mut show = |number: usize, node: &[u8]| {
            if let Ok(place) = siblings.binary_search_by(|sibling| number.cmp(sibling)) {
                opening.nodes[place * len..][..len].copy_from_slice(node);
            }
        };
        for (number, node) in self.nodes.chunks(len).enumerate() {
            show(number, node);
        }
        for (row, &leaf) in leaves.iter().enumerate() {
            let (first, place) = (leaf - leaf % TWIG, leaf % TWIG);
            let columns = powers(&points(first..first + TWIG), self.coefficients.height())
                .times(&self.coefficients);
            let (tapes, levels) = self.grow(first, &columns);
            opening.columns.set_rows(row, columns.row(place));
            opening.tapes.extend_from_slice(&tapes[place * tape_len..][..tape_len]);
            for (level, nodes) in levels.iter().enumerate().take(TWIG_LEVELS) {
                show((LEAVES + leaf) >> level ^ 1, self.hasher.node(nodes, place >> level ^ 1));
            }
        }
        opening
    }

    /// Its columns, in rows. ML-KEM's transform evaluates at the odd powers of 17, and scaling moves those.
    fn coset(&self, coset: usize) -> Matrix {
        let mut columns = Matrix::zeros(COSET, self.coefficients.width());
        let scales = powers(&[power(3, coset)], self.coefficients.height());
        for (n, (row, &scale)) in self.coefficients.rows().zip(scales.row(0)).enumerate() {
            Ring::Prime.add_scaled(columns.row_mut(n), scale, row);
        }
        ntt::forward_side_by_side(columns.blocks_mut().as_flattened_mut());
        columns
    }

    /// The tapes of whole twigs from leaf `first` on, and their nodes level by level, leaves first.
    fn grow(&self, first: usize, columns: &Matrix) -> (Buffer, Vec<Buffer>) {
        let (Hasher { scheme, .. }, leaves) =
            (self.hasher, (first..first + columns.height()).collect::<Vec<_>>());
        let tapes = numbered(
            scheme,
            (Label::Tape, self.coins),
            &leaves,
            (0, &|_, _| ()),
            scheme.tape_len(),
        );
        let mut levels = Vec::from([self.hasher.leaves(&leaves, &tapes, columns)]);
        for level in 0..TWIG_LEVELS {
            levels.push(self.hasher.parents((LEAVES + first) >> (level + 1), &levels[level]));
        }
        (tapes, levels)
    }
}

impl Hasher<'_> {
    /// The root that an opening leads to. `None` unless its unused nodes are zero.
    pub(super) fn root(&self, leaves: &[usize], opening: &Opening) -> Option<Vec<u8>> {
        let (siblings, len) = (siblings(leaves), self.scheme.digest_len());
        let (used, unused) = opening.nodes.split_at(siblings.len() * len);
        if unused.iter().any(|&byte| byte != 0) {
            return None;
        }
        let opened = self.leaves(leaves, &opening.tapes, &opening.columns);
        let numbers = leaves.iter().map(|leaf| LEAVES + leaf).chain(siblings);
        let mut known: BTreeMap<_, _> =
            numbers.zip(opened.chunks(len).chain(used.chunks(len)).map(Vec::from)).collect();
        // The two highest numbers are always siblings. All pairs whose parents are lower still are hashed together.
        while let Some((&highest, _)) = known.last_key_value().filter(|&(&highest, _)| highest > 1)
        {
            let children = known.split_off(&((highest / 2 + 1).next_multiple_of(2)));
            let parents: Vec<_> = children.keys().step_by(2).map(|child| child / 2).collect();
            let children: Vec<_> = children.into_values().flatten().collect();
            let nodes = self.nodes(&parents, &children);
            known.extend(parents.into_iter().zip(nodes.chunks(len).map(Vec::from)));
        }
        known.remove(&1)
    }

    fn leaves(&self, leaves: &[usize], tapes: &[u8], columns: &Matrix) -> Buffer {
        let tape_len = self.scheme.tape_len();
        let write = |place: usize, body: &mut [u8]| {
            let (tape, column) = body.split_at_mut(tape_len);
            tape.copy_from_slice(&tapes[place * tape_len..][..tape_len]);
            write_entries(columns.row(place), column);
        };
        let body_len = tape_len + 2 * columns.width();
        numbered(
            self.scheme,
            (Label::Leaf, self.salt),
            leaves,
            (body_len, &write),
            self.scheme.digest_len(),
        )
    }

    /// The nodes from `first` on, whose children are these.
    fn parents(&self, first: usize, children: &[u8]) -> Buffer {
        self.nodes(
            &(first..first + children.len() / (2 * self.scheme.digest_len())).collect::<Vec<_>>(),
            children,
        )
    }

    fn nodes(&self, numbers: &[usize], children: &[u8]) -> Buffer {
        let len = self.scheme.digest_len();
        let write = |place: usize, body: &mut [u8]| {
            body.copy_from_slice(&children[2 * place * len..][..2 * len]);
        };
        numbered(self.scheme, (Label::Node, &[]), numbers, (2 * len, &write), len)
    }

    fn node<'a>(&self, nodes: &'a [u8], place: usize) -> &'a [u8] {
        &nodes[place * self.scheme.digest_len()..][..self.scheme.digest_len()]
    }
}

/// The nodes that an opening of these leaves must show, highest first. The leaves are in order.
pub(super) fn siblings(leaves: &[usize]) -> Vec<usize> {
    let mut paths: VecDeque<_> = leaves.iter().rev().map(|leaf| LEAVES + leaf).collect();
    let mut siblings = Vec::new();
    // A parent is lower than every leaf, and than the parents before it, so the queue stays in order.
    while let Some(node @ 2..) = paths.pop_front() {
        if paths.pop_front_if(|next| *next == node ^ 1).is_none() {
            siblings.push(node ^ 1);
        }
        paths.push_back(node / 2);
    }
    siblings
}

/// The point `x_j` of each leaf.
pub(super) fn points(leaves: impl IntoIterator<Item = usize>) -> Vec<u16> {
    let point = |leaf| Ring::Prime.multiply_add(power(3, leaf / COSET), ntt::root(leaf % COSET), 0);
    leaves.into_iter().map(point).collect()
}

/// A length, and what writes so many bytes for each place.
type Bodies<'a> = (usize, &'a dyn Fn(usize, &mut [u8]));

/// So many bytes of the hash of `head ‖ u16 number ‖ body` for each number, back to back. It hashes four at a time.
fn numbered(
    scheme: &Scheme,
    (label, head): (Label, &[u8]),
    numbers: &[usize],
    (body_len, write): Bodies<'_>,
    len: usize,
) -> Buffer {
    let head = scheme.p.sponges(label, 4, &[head]);
    let (mut sponges, input_len) = (head.clone(), 2 + body_len);
    let (mut inputs, mut hashes) =
        (Buffer::zeros(4 * input_len), Buffer::zeros(numbers.len() * len));
    for (group, (numbers, hashes)) in numbers.chunks(4).zip(hashes.chunks_mut(4 * len)).enumerate()
    {
        for (lane, (&number, input)) in numbers.iter().zip(inputs.chunks_mut(input_len)).enumerate()
        {
            input[..2].copy_from_slice(&index(number).to_le_bytes());
            write(4 * group + lane, &mut input[2..]);
        }
        sponges.rewind(&head);
        sponges.absorb([0, 1, 2, 3].map(|lane| &inputs[lane * input_len..][..input_len]));
        sponges.finish();
        for (lane, hash) in hashes.chunks_mut(len).enumerate() {
            sponges.read(lane, 0, hash);
        }
    }
    hashes
}
