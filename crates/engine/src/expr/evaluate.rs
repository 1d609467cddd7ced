//! Evaluates an expression on a batch. Inside, an array of one value stands for every row, so literals stay scalars.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, new_empty_array, new_null_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use itertools::Itertools;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::kernels::{self, Truth, arithmetic, compare, interval, like, round};
use super::variable::Variable;
use super::{Expr, ExprKind, Function, StoredColumn};
use crate::batch::{Batch, ColumnId, KeptRows, concat, interleave, take};
use crate::error::{Error, Result};
use crate::types::exact::Rounding;
use crate::types::{ArrayValue, ArrowLayout, Misfit, SqlType, Storing, Value, convert};

/// Where `Function::Share` keeps its value.
const SHARED: ColumnId = ColumnId(u32::MAX);

impl Expr {
    /// An array of `self.ty.arrow()` with a value for each row. A double is never NaN, infinite or -0.0.
    pub fn evaluate(&self, batch: &Batch) -> Result<ArrayRef> {
        match &self.kind {
            ExprKind::Column(id) => batch.column(*id).cloned(),
            _ if batch.rows == 0 => Ok(new_empty_array(&self.ty.arrow())),
            _ => kernels::expand(self.attempt(batch, |rows| rows.evaluate(self))?, batch.rows),
        }
    }

    /// The rows for which the expression, of any type, is true.
    pub fn select(&self, batch: &Batch) -> Result<BooleanBuffer> {
        if batch.rows == 0 {
            return Ok(BooleanBuffer::new_unset(0));
        }
        let truth = self.attempt(batch, |rows| match &self.kind {
            ExprKind::Call(Function::And, terms) => rows.all_true(terms),
            _ => convert(&rows.evaluate(self)?, self.ty, SqlType::Bool, Misfit::Coerce),
        })?;
        Ok(Truth::of(&truth, batch.rows).yes)
    }

    /// Running every branch on every row is fastest, but may fail on a row that never takes the branch. So a failure
    /// counts only once it recurs with each branch kept to its own rows.
    fn attempt(&self, batch: &Batch, run: impl Fn(Evaluator) -> Result<ArrayRef>) -> Result<ArrayRef> {
        let lazy = self.is_volatile();
        match run(Evaluator { batch, lazy }) {
            Err(Error::Data { .. }) if !lazy => run(Evaluator { batch, lazy: true }),
            outcome => outcome,
        }
    }

    /// Whether a row costs more to evaluate than to leave out.
    fn is_costly(&self) -> bool {
        self.calls(|function| {
            matches!(function, Function::Like | Function::Builtin(_) | Function::AddInterval(_) | Function::Divide)
        })
    }
}

/// At least one row.
#[derive(Clone, Copy)]
struct Evaluator<'a> {
    batch: &'a Batch,
    /// Whether a branch may see only the rows that take it.
    lazy: bool,
}

/// A branch's values.
struct BranchValues {
    values: ArrayRef,
    /// Whether there is a value only for each row that was asked for, rather than for the whole batch.
    packed: bool,
}

impl Evaluator<'_> {
    fn evaluate(self, expr: &Expr) -> Result<ArrayRef> {
        let (function, arguments) = match &expr.kind {
            ExprKind::Column(id) => return self.batch.column(*id).cloned(),
            ExprKind::Literal(value) => return Value::array(std::slice::from_ref(value), expr.ty),
            ExprKind::Call(function, arguments) => (function, arguments.as_slice()),
        };
        match (function, arguments) {
            (Function::And | Function::Or, _) => self.connect(arguments, *function == Function::Or),
            (Function::Case, _) => self.case(arguments),
            (Function::Coalesce, _) => self.coalesce(arguments),
            (Function::Share, [value, body]) => self.share(value, body),
            (Function::Shared, _) => self.batch.column(SHARED).cloned(),
            (Function::NextValue(sequence), _) => Ok(Arc::new(Int64Array::from(sequence.draw(self.batch.rows)?))),
            (Function::Random, _) => Ok(self.random()),
            (Function::Variable(variable), _) => read(variable, expr.ty),
            (Function::Assign(variable), [value]) => self.assign(variable, value),
            // Dividing straight to the digits shown gives the same answer in one step.
            (Function::Shown, [Expr { kind: ExprKind::Call(Function::Divide, operands), .. }]) => {
                self.rounded_quotient(operands, expr.ty)
            }
            _ => {
                let mut values = Vec::with_capacity(arguments.len());
                for argument in arguments {
                    values.push(self.evaluate(argument)?);
                }
                apply(function, arguments, &values, expr.ty)
            }
        }
    }

    fn rounded_quotient(self, operands: &[Expr], ty: SqlType) -> Result<ArrayRef> {
        let values = [self.evaluate(&operands[0])?, self.evaluate(&operands[1])?];
        arithmetic::Operation::new(&Function::Divide, operands, &values, ty).quotient(Rounding::Nearest)
    }

    /// Evaluates `expr` for at least the rows `wanted`, of which there are some.
    fn evaluate_for(self, expr: &Expr, wanted: &BooleanBuffer) -> Result<BranchValues> {
        let rows = if self.lazy || expr.is_costly() { wanted.count_set_bits() } else { self.batch.rows };
        if rows == self.batch.rows || !(self.lazy || rows * 2 < self.batch.rows) {
            return Ok(BranchValues { values: self.evaluate(expr)?, packed: false });
        }
        let kept = KeptRows::new(wanted);
        let mut ids = expr.columns();
        ids.extend(self.batch.ids.first().filter(|id| **id == SHARED));
        ids.reverse();
        let columns = ids.iter().map(|id| Ok::<_, Error>(kept.of(self.batch.column(*id)?))).try_collect()?;
        let batch = Batch { ids: ids.into(), columns, rows };
        Ok(BranchValues { values: Evaluator { batch: &batch, ..self }.evaluate(expr)?, packed: true })
    }

    /// What a condition says of the rows `wanted`. Of the others it may say anything.
    fn truth_for(self, condition: &Expr, wanted: &BooleanBuffer) -> Result<Truth> {
        let part = self.evaluate_for(condition, wanted)?;
        if !part.packed {
            return Ok(Truth::of(&part.values, wanted.len()));
        }
        let packed = Truth::of(&part.values, wanted.count_set_bits());
        Ok(Truth { yes: unpack(&packed.yes, wanted), unknown: packed.unknown.map(|bits| unpack(&bits, wanted)) })
    }

    /// AND as a filter, for which NULL is as good as false.
    fn all_true(self, terms: &[Expr]) -> Result<ArrayRef> {
        let mut kept = BooleanBuffer::new_set(self.batch.rows);
        for term in terms {
            if kept.has_true() {
                kept = &kept & &self.truth_for(term, &kept)?.yes;
            }
        }
        Ok(Arc::new(BooleanArray::new(kept, None)))
    }

    /// `deciding` is the value of a term that settles the outcome: true for OR, false for AND.
    fn connect(self, terms: &[Expr], deciding: bool) -> Result<ArrayRef> {
        let mut open = BooleanBuffer::new_set(self.batch.rows);
        let mut unknown: Option<BooleanBuffer> = None;
        for term in terms {
            if !open.has_true() {
                break;
            }
            let truth = self.truth_for(term, &open)?;
            open = &open & &!&if deciding { truth.yes.clone() } else { truth.no() };
            unknown = unknown.into_iter().chain(truth.unknown).reduce(|all, more| &all | &more);
        }
        let nulls = unknown.map(|unknown| NullBuffer::new(!&(&unknown & &open)));
        Ok(Arc::new(BooleanArray::new(if deciding { !&open } else { open }, nulls)))
    }

    fn case(self, arguments: &[Expr]) -> Result<ArrayRef> {
        let mut open = BooleanBuffer::new_set(self.batch.rows);
        let mut branches = Vec::new();
        for branch in arguments.chunks(2) {
            let taken = match branch {
                [condition, _] if open.has_true() => &open & &self.truth_for(condition, &open)?.yes,
                _ => open.clone(),
            };
            if taken.has_true() {
                open = &open ^ &taken;
                branches.push((self.evaluate_for(&branch[branch.len() - 1], &taken)?, taken));
            }
        }
        self.merge(&branches)
    }

    fn coalesce(self, arguments: &[Expr]) -> Result<ArrayRef> {
        let mut open = BooleanBuffer::new_set(self.batch.rows);
        let mut branches = Vec::new();
        for argument in arguments {
            if !open.has_true() {
                break;
            }
            let part = self.evaluate_for(argument, &open)?;
            let missing = match part.packed {
                true => unpack(&kernels::null_rows(&part.values, open.count_set_bits()), &open),
                false => &open & &kernels::null_rows(&part.values, open.len()),
            };
            branches.push((part, std::mem::replace(&mut open, missing)));
        }
        self.merge(&branches)
    }

    /// Gives each row the value of the last branch that has it.
    fn merge(self, branches: &[(BranchValues, BooleanBuffer)]) -> Result<ArrayRef> {
        if let [(only, _)] = branches {
            return Ok(only.values.clone());
        }
        let arrays = branches.iter().map(|(part, _)| &part.values).collect_vec();
        if arrays.iter().all(|array| array.len() == 1) {
            let mut choices = vec![0; self.batch.rows];
            for (branch, (_, rows)) in branches.iter().enumerate().skip(1) {
                rows.set_indices().for_each(|row| choices[row] = branch as u32);
            }
            return Ok(take(&concat(&arrays), &choices));
        }
        let mut sources = vec![(0, 0); self.batch.rows];
        for (branch, (part, rows)) in branches.iter().enumerate() {
            let last = part.values.len() - 1;
            for (rank, row) in rows.set_indices().enumerate() {
                sources[row] = (branch, last.min(if part.packed { rank } else { row }));
            }
        }
        Ok(interleave(&arrays, &sources))
    }

    fn share(self, value: &Expr, body: &Expr) -> Result<ArrayRef> {
        let value = kernels::expand(self.evaluate(value)?, self.batch.rows)?;
        // In front, where it hides the value of any enclosing `Share`.
        let ids = [SHARED].iter().chain(self.batch.ids.iter()).copied().collect();
        let columns = [&[value], self.batch.columns.as_slice()].concat();
        Evaluator { batch: &Batch { ids, columns, rows: self.batch.rows }, ..self }.evaluate(body)
    }

    fn random(self) -> ArrayRef {
        let mut generator = Xoshiro256PlusPlus::seed_from_u64(RandomState::new().hash_one(()));
        Arc::new(Float64Array::from_iter_values((0..self.batch.rows).map(|_| generator.random::<f64>())))
    }

    /// A row at a time, since each may read what the one before it assigned.
    fn assign(self, variable: &Variable, value: &Expr) -> Result<ArrayRef> {
        let mut assigned = Vec::with_capacity(self.batch.rows);
        for row in 0..self.batch.rows {
            let columns = self.batch.columns.iter().map(|column| column.slice(row, 1)).collect();
            let batch = Batch { ids: self.batch.ids.clone(), columns, rows: 1 };
            assigned.push(Value::at(&Evaluator { batch: &batch, ..self }.evaluate(value)?, 0));
            variable.set(assigned[row].clone());
        }
        Value::array(&assigned, value.ty)
    }
}

fn read(variable: &Variable, ty: SqlType) -> Result<ArrayRef> {
    let value = variable.get().unwrap_or(Value::Null);
    let held = value.sql_type();
    convert(&Value::array(&[value], held)?, held, ty, Misfit::Coerce)
}

/// Spreads one bit for each of `rows` out to those rows.
fn unpack(packed: &BooleanBuffer, rows: &BooleanBuffer) -> BooleanBuffer {
    let mut bits = BooleanBufferBuilder::new(rows.len());
    bits.append_n(rows.len(), false);
    rows.set_indices().zip(packed).for_each(|(row, bit)| bits.set_bit(row, bit));
    bits.finish()
}

/// Applies a function that needs all of its arguments for every row.
fn apply(function: &Function, arguments: &[Expr], values: &[ArrayRef], ty: SqlType) -> Result<ArrayRef> {
    let first = &values[0];
    let boolean = |bits, nulls| Ok(Arc::new(BooleanArray::new(bits, nulls)) as ArrayRef);
    match function {
        Function::Not => boolean(!first.as_boolean().values(), first.nulls().cloned()),
        Function::IsNull => boolean(kernels::null_rows(first, first.len()), None),
        Function::IsTrue => boolean(Truth::of(first, first.len()).yes, None),
        Function::Compare(comparison) => Ok(compare::compare(*comparison, values)),
        Function::InList => Ok(compare::in_list(first, &values[1..])),
        Function::InSet(set) => Ok(set.contains(first)),
        Function::Greatest | Function::Least => compare::extreme(*function == Function::Greatest, values),
        Function::Like => like::like(values),
        Function::Round(rounding) => round::round(*rounding, values, arguments[0].ty, ty),
        Function::AddInterval(unit) => interval::add(*unit, values, ty),
        Function::Cast | Function::Shown => convert(first, arguments[0].ty, ty, Misfit::Coerce),
        Function::Hexadecimal => Ok(first.clone()),
        Function::Clip => convert(first, arguments[0].ty, ty, Misfit::Clip),
        Function::Store(destination) => store(destination, first, arguments[0].ty),
        Function::Builtin(builtin) => builtin.apply(values),
        _ if values.iter().any(|value| value.null_count() == value.len()) => Ok(new_null_array(&ty.arrow(), 1)),
        _ => arithmetic::Operation::new(function, arguments, values, ty).run(),
    }
}

fn store(StoredColumn { column, name, strict }: &StoredColumn, values: &ArrayRef, from: SqlType) -> Result<ArrayRef> {
    column.fit(values, from, if *strict { Misfit::Refuse } else { Misfit::Ignore }).map_err(|error| match error {
        Error::Data { message, row } => Error::Data { message: format!("column '{name}': {message}"), row },
        error => error,
    })
}
