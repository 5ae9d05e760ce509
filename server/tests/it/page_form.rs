//! A form of one of our pages, read and sent as a browser without JavaScript would.

use regex::Regex;

use crate::site::{Answer, Client, Site};

#[derive(Clone)]
pub struct PageForm {
    pub action: String,
    pub fields: Vec<(String, String)>,
    has_files: bool,
}

fn unescaped(html: &str) -> String {
    html.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    Some(unescaped(tag.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0))
}

fn field(control: &str) -> Option<(String, String)> {
    let (tag, content) = control.split_once('>')?;
    let value = match tag.split(' ').next()? {
        "<textarea" => unescaped(content.trim_end_matches("</textarea>").trim_start_matches('\n')),
        "<select" => {
            let mut options = content.split("<option").skip(1);
            attribute(options.clone().find(|it| it.contains(" selected")).or(options.next())?, "value")?
        }
        _ if tag.contains("type=\"checkbox\"") && !tag.contains(" checked") => return None,
        _ => attribute(tag, "value").unwrap_or_default(),
    };
    Some((attribute(tag, "name")?, value))
}

impl PageForm {
    /// The page's first form whose markup holds `marker`.
    pub fn on(page: &Answer, marker: &str) -> Self {
        let mut forms = page.text.split("<form").skip(1).map(|rest| rest.split("</form>").next().unwrap());
        let form = forms.find(|it| it.contains(marker)).unwrap_or_else(|| panic!("no {marker} in {}", page.text));
        let controls = Regex::new("(?s)<input[^>]*>|<select.*?</select>|<textarea.*?</textarea>").unwrap();
        Self {
            action: attribute(form, "action").unwrap(),
            fields: controls.find_iter(form).filter_map(|it| field(it.as_str())).collect(),
            has_files: form.contains("multipart/form-data"),
        }
    }

    pub fn get(&self, name: &str) -> &str {
        self.fields.iter().find(|it| it.0 == name).map_or("", |it| &it.1)
    }

    /// `typed` is such as `name=ada&do=save`, with nothing escaped.
    pub fn with(mut self, typed: &str) -> Self {
        for (name, value) in typed.split('&').filter_map(|pair| pair.split_once('=')) {
            self.fields.retain(|it| it.0 != name);
            self.fields.push((name.into(), value.into()));
        }
        self
    }

    pub async fn send(&self, site: &Site, client: &Client) -> Answer {
        let line = format!("POST {}", self.action);
        if !self.has_files {
            return site.send(client, &line, &serde_html_form::to_string(&self.fields).unwrap(), &[]).await;
        }
        let part = |(name, value): &(String, String)| {
            let file = if name == "file" { "; filename=\"run.json\"" } else { "" };
            format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n{value}\r\n")
        };
        let body = self.fields.iter().map(part).collect::<String>() + "--x--\r\n";
        site.send(client, &line, &body, &[("content-type", "multipart/form-data; boundary=x")]).await
    }
}
