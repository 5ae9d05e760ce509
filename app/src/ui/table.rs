//! Tables. One that is given the page's URL sorts by links in its header.

use leptos::prelude::*;

use super::links;

/// Unknown numbers come last in either direction.
#[derive(PartialEq, PartialOrd)]
enum Key {
    Number(Option<f64>),
    Text(String),
}

type Getter<'a, T, V> = Box<dyn Fn(&T) -> V + 'a>;

struct Column<'a, T> {
    label: &'a str,
    is_number: bool,
    cell: Getter<'a, T, AnyView>,
    key: Option<Getter<'a, T, Key>>,
}

pub struct Table<'a, T> {
    name: &'static str,
    rows: &'a [T],
    columns: Vec<Column<'a, T>>,
}

fn slug(label: &str) -> String {
    casebook_model::text::search_words(label).collect::<Vec<_>>().join("_")
}

impl<'a, T> Table<'a, T> {
    pub fn new(name: &'static str, rows: &'a [T]) -> Self {
        Self { name, rows, columns: Vec::new() }
    }

    /// A column that does not sort.
    pub fn plain(mut self, label: &'a str, cell: impl Fn(&T) -> AnyView + 'a) -> Self {
        self.columns.push(Column { label, is_number: false, cell: Box::new(cell), key: None });
        self
    }

    pub fn text(mut self, label: &'a str, key: impl Fn(&T) -> String + 'a, cell: impl Fn(&T) -> AnyView + 'a) -> Self {
        let key = Box::new(move |row: &T| Key::Text(key(row).to_lowercase()));
        self.columns.push(Column { label, is_number: false, cell: Box::new(cell), key: Some(key) });
        self
    }

    pub fn number(
        mut self,
        label: &'a str,
        key: impl Fn(&T) -> Option<f64> + 'a,
        cell: impl Fn(&T) -> AnyView + 'a,
    ) -> Self {
        let key = Box::new(move |row: &T| Key::Number(key(row)));
        self.columns.push(Column { label, is_number: true, cell: Box::new(cell), key: Some(key) });
        self
    }

    pub fn count(self, label: &'a str, value: impl Fn(&T) -> Option<i64> + Copy + 'a) -> Self {
        self.number(label, move |row| value(row).map(|it| it as f64), move |row| super::figures::large(value(row)))
    }

    pub fn money(self, label: &'a str, value: impl Fn(&T) -> Option<casebook_model::money::Usd> + Copy + 'a) -> Self {
        self.number(label, move |row| value(row).map(|it| it.dollars()), move |row| super::figures::known(value(row)))
    }

    pub fn view(self) -> AnyView {
        self.render(None)
    }

    pub fn sortable(self, url: &str) -> AnyView {
        self.render(Some(url))
    }

    fn render(self, url: Option<&str>) -> AnyView {
        let id = slug(self.name);
        let parameter = format!("{id}_by");
        let query = url.and_then(|url| url.split_once('?')).map_or("", |parts| parts.1);
        let pairs: Vec<(String, String)> = serde_html_form::from_str(query).unwrap_or_default();
        let order = pairs.into_iter().find(|pair| pair.0 == parameter).map(|pair| pair.1).unwrap_or_default();
        let (falling, sorted_by) = (order.starts_with('-'), order.trim_start_matches('-'));

        let mut rows: Vec<&T> = self.rows.iter().collect();
        if let Some(key) = self.columns.iter().find(|it| slug(it.label) == sorted_by).and_then(|it| it.key.as_ref()) {
            rows.sort_by(|a, b| {
                let (a, b) = (key(a), key(b));
                let order = a.partial_cmp(&b).unwrap_or(std::cmp::Ordering::Equal);
                (a == Key::Number(None)).cmp(&(b == Key::Number(None))).then(if falling {
                    order.reverse()
                } else {
                    order
                })
            });
        }
        let head = |column: &Column<T>| {
            let is_sorted = slug(column.label) == sorted_by;
            let next = format!(
                "{}{}",
                if (is_sorted && !falling) || (!is_sorted && column.is_number) { "-" } else { "" },
                slug(column.label)
            );
            let label = match url.filter(|_| column.key.is_some()) {
                Some(url) => {
                    super::widgets::link(format!("{}#{id}", links::changed(url, &[(&parameter, &next)])), column.label)
                }
                None => column.label.to_owned().into_any(),
            };
            let direction = is_sorted.then_some(if falling { "descending" } else { "ascending" });
            view! { <th scope="col" class=column.is_number.then_some("n") aria-sort=direction>{label}</th> }
        };
        let line = |row: &T| {
            let cell =
                |column: &Column<T>| view! { <td class=column.is_number.then_some("n")>{(column.cell)(row)}</td> };
            view! { <tr>{self.columns.iter().map(cell).collect_view()}</tr> }
        };
        let (head, body) = (self.columns.iter().map(head).collect_view(), rows.into_iter().map(line).collect_view());
        view! {
            <div class="scroll" id=id role="region" aria-label=self.name tabindex="0">
                <table>
                    <thead><tr>{head}</tr></thead>
                    <tbody>{body}</tbody>
                </table>
            </div>
        }
        .into_any()
    }
}
