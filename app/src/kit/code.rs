//! Code and diffs in a frame.

use leptos::{either::Either, prelude::*};

use super::{
    diff::{diff_html, numbered_html},
    highlight::highlight,
};

#[component]
pub fn CodeBlock(
    #[prop(into)] title: String,
    #[prop(into)] code: String,
    /// A language's name, the path of a file in it, or `diff`.
    #[prop(optional, into)]
    language: String,
    /// More for its caption.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let name = format!("Copy: {title}");
    let diff = if language == "diff" { diff_html(&code) } else { None };
    let body = match diff {
        // The button copies the diff as it was written.
        Some(html) => Either::Left(
            view! { <div class="numbered" inner_html=html></div><pre class="unseen" aria-hidden="true"><code>{code}</code></pre> },
        ),
        None => Either::Right(view! { <pre><code inner_html=highlight(&code, &language)></code></pre> }),
    };
    view! {
        <figure class="code">
            <figcaption>
                <span>{title}</span>
                {children.map(|more| more())}
                <button type="button" class="quiet scripted" data-copy="" aria-label=name>"Copy"</button>
            </figcaption>
            {body}
        </figure>
    }
    .into_any()
}

/// Some lines of a file, of which one stands out.
#[component]
pub fn Excerpt(path: String, code: String, first_line: usize, marked_line: usize) -> impl IntoView {
    view! { <figure class="code"><div class="numbered" inner_html=numbered_html(&code, &path, first_line, marked_line)></div></figure> }
}
