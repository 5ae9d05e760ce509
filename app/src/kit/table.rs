//! Tables. A sortable one sorts by links in its header.

use casebook_model::{money::Usd, text::search_words};
use leptos::{either::Either, prelude::*};

use super::{Figure, FigureText};
use crate::viewer::viewer;

/// Unknown numbers come last in either direction.
#[derive(PartialEq, PartialOrd)]
enum Key {
    Number(Option<f64>),
    Text(String),
}

struct Column {
    label: String,
    is_number: bool,
    cells: Vec<Option<AnyView>>,
    /// Empty for a column that does not sort.
    keys: Vec<Key>,
}

/// A table's cells, made a column at a time.
pub struct Columns<'a, T> {
    rows: &'a [T],
    grid: Grid,
}

pub struct Grid(Vec<Column>);

impl<T> From<Columns<'_, T>> for Grid {
    fn from(columns: Columns<'_, T>) -> Self {
        columns.grid
    }
}

impl<'a, T> Columns<'a, T> {
    pub fn of(rows: &'a [T]) -> Self {
        Self { rows, grid: Grid(Vec::new()) }
    }

    fn add<V: IntoView>(mut self, label: &str, is_number: bool, keys: Vec<Key>, cell: impl Fn(&'a T) -> V) -> Self {
        let cells = self.rows.iter().map(|row| Some(cell(row).into_any())).collect();
        self.grid.0.push(Column { label: label.into(), is_number, cells, keys });
        self
    }

    /// A column that does not sort.
    pub fn plain<V: IntoView>(self, label: &str, cell: impl Fn(&'a T) -> V) -> Self {
        self.add(label, false, Vec::new(), cell)
    }

    pub fn text<V: IntoView>(self, label: &str, key: impl Fn(&T) -> String, cell: impl Fn(&'a T) -> V) -> Self {
        let keys = self.rows.iter().map(|row| Key::Text(key(row).to_lowercase())).collect();
        self.add(label, false, keys, cell)
    }

    pub fn number<V: IntoView>(self, label: &str, key: impl Fn(&T) -> Option<f64>, cell: impl Fn(&'a T) -> V) -> Self {
        let keys = self.rows.iter().map(|row| Key::Number(key(row))).collect();
        self.add(label, true, keys, cell)
    }

    pub fn figure(self, label: &str, figure: impl Fn(&T) -> Figure) -> Self {
        self.number(label, |row| figure(row).key, |row| view! { <FigureText figure=figure(row) /> })
    }

    pub fn count(self, label: &str, value: impl Fn(&T) -> Option<i64>) -> Self {
        self.figure(label, |row| Figure::large(value(row)))
    }

    pub fn money(self, label: &str, value: impl Fn(&T) -> Option<Usd>) -> Self {
        self.figure(label, |row| Figure::money(value(row)))
    }

    pub fn when(self, is_wanted: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if is_wanted { add(self) } else { self }
    }
}

fn slug(label: &str) -> String {
    search_words(label).collect::<Vec<_>>().join("_")
}

fn sorted(count: usize, keys: Option<&[Key]>, is_falling: bool) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    if let Some(keys) = keys.filter(|keys| keys.len() == count) {
        let is_unknown = |at: usize| keys[at] == Key::Number(None);
        order.sort_by(|&a, &b| {
            let order = keys[a].partial_cmp(&keys[b]).unwrap_or(std::cmp::Ordering::Equal);
            is_unknown(a).cmp(&is_unknown(b)).then(if is_falling { order.reverse() } else { order })
        });
    }
    order
}

/// With no rows, it shows nothing.
#[component]
pub fn Table(
    name: &'static str,
    #[prop(into)] columns: Grid,
    #[prop(optional)] sortable: bool,
    /// Its cells are sentences, so on a phone they stand under each other.
    #[prop(optional)]
    stacks: bool,
) -> impl IntoView {
    let Grid(mut columns) = columns;
    let id = slug(name);
    let here = viewer().guest.here.clone();
    let parameter = format!("{id}_by");
    let order = if sortable { here.get(&parameter).unwrap_or_default() } else { "" };
    let is_falling = order.starts_with('-');
    let sorted_by = order.trim_start_matches('-');
    let keys = columns.iter().find(|it| slug(&it.label) == sorted_by).map(|it| &it.keys[..]);
    let rows = sorted(columns.first().map_or(0, |it| it.cells.len()), keys, is_falling);

    let head = |column: &Column| {
        let label = column.label.clone();
        let is_sorted = slug(&column.label) == sorted_by;
        let will_fall = if is_sorted { !is_falling } else { column.is_number };
        let next = here.clone().with(&parameter, format!("{}{}", if will_fall { "-" } else { "" }, slug(&label)));
        let label = match sortable && !column.keys.is_empty() {
            true => Either::Left(view! { <a href=format!("{next}#{id}")>{label}</a> }),
            false => Either::Right(label),
        };
        let direction = is_sorted.then_some(if is_falling { "descending" } else { "ascending" });
        view! { <th scope="col" class=column.is_number.then_some("n") aria-sort=direction>{label}</th> }
    };
    let head = columns.iter().map(head).collect_view();
    let line = |row: usize| {
        let cell =
            |column: &mut Column| view! { <td class=column.is_number.then_some("n")>{column.cells[row].take()}</td> };
        view! { <tr>{columns.iter_mut().map(cell).collect_view()}</tr> }
    };
    let body: Vec<_> = rows.into_iter().map(line).collect();
    (!body.is_empty())
        .then(|| {
            view! {
                <div class="scroll" class:stacks=stacks id=id role="region" aria-label=name tabindex="0">
                    <table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>
                </div>
            }
        })
        .into_any()
}
