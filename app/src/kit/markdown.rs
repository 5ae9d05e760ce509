//! Untrusted Markdown as safe HTML.

use std::{collections::HashSet, sync::LazyLock};

use ammonia::{Builder, UrlRelative};
use leptos::prelude::*;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// The sanitiser's time grows with the square of the nesting. Deeper text is shown, without its markup.
const MAX_DEPTH: usize = 32;

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder
        .tags("a blockquote br code del em h3 hr li ol p pre strong table tbody td th thead tr ul".split(' ').collect())
        .url_schemes(HashSet::from(["http", "https", "mailto"]))
        .url_relative(UrlRelative::Deny)
        .link_rel(Some("noopener noreferrer nofollow"));
    builder
});

fn to_html(text: &str) -> String {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter();
    let mut depth = 0;
    let events = events.filter(|(event, _)| {
        depth += usize::from(matches!(event, Event::Start(_)));
        let is_kept = depth <= MAX_DEPTH || !matches!(event, Event::Start(_) | Event::End(_));
        depth -= usize::from(matches!(event, Event::End(_)));
        is_kept
    });
    let events = events.map(|(event, range)| match event {
        // Reports about parsers are full of tags, which the reader must see as they were written.
        Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        // In a bug report, `__init__` is a name and not bold type.
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if text[range.start..].starts_with("__") => {
            Event::Text("__".into())
        }
        // An image becomes a link, so that reading a report fetches nothing.
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Heading { .. }) => {
            Event::Start(Tag::Heading { level: HeadingLevel::H3, id: None, classes: vec![], attrs: vec![] })
        }
        Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H3)),
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    SANITISER.clean(&html).to_string()
}

#[component]
pub fn Markdown(#[prop(into)] text: String) -> impl IntoView {
    view! { <div class="prose" inner_html=to_html(&text)></div> }
}

#[cfg(test)]
mod tests {
    use super::to_html;

    #[test]
    fn nothing_in_a_report_can_run_or_fetch() {
        let html = to_html(
            "<script>alert(1)</script>\n\n![pixel](https://example.com/a.png) <img src=x onerror=alert(1)>\n\n\
             [a](javascript:alert(1)) [b](/logout)",
        );
        for forbidden in ["<script", "<img", "href=\"javascript", "href=\"/logout"] {
            assert!(!html.contains(forbidden), "{forbidden} in {html}");
        }
        assert!(html.contains("&lt;script&gt;alert(1)"), "the text is still shown: {html}");
        assert!(html.contains(r#"<a href="https://example.com/a.png" rel="noopener noreferrer nofollow">pixel</a>"#));
    }

    #[test]
    fn nesting_is_limited_and_its_text_is_kept() {
        for (open, close) in [(">", ""), ("- ", ""), ("> 1. ", ""), ("*a **b ", " b** a*")] {
            let html = to_html(&format!("{} deepest{}", open.repeat(20_000), close.repeat(20_000)));
            assert!(html.contains("deepest") && html.matches("</").count() <= super::MAX_DEPTH, "{open}");
        }
    }

    #[test]
    fn dunder_names_keep_their_underscores() {
        assert_eq!(to_html("__init__ is **wrong**"), "<p>__init__ is <strong>wrong</strong></p>\n");
    }
}
