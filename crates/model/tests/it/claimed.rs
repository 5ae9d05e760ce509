use casebook_model::{findings::claim::Claim, proof::claimed::StandIn};
use proptest::prelude::*;

fn cited(argument: &str) -> Vec<String> {
    Claim { argument: Some(argument.into()), ..Claim::default() }.cited().into_iter().map(|it| it.text).collect()
}

#[test]
fn a_quote_is_what_a_report_attributes_to_the_project() {
    for argument in [
        "The docstring says \"The shares add up\".",
        "The docs state: “The shares add up”",
        "From the manual:\n\n> The shares\n> add up\n\nSo it is a bug.",
        "It is documented:\n```python\ndef split():\n    \"\"\"The shares\n    add up\"\"\"\n```",
        "The comment on it is clear:\n```python\n# The shares add up\nreturn shares\n```",
    ] {
        assert_eq!(cited(argument), ["The shares add up"], "{argument}");
    }
    assert_eq!(cited("Its type hint is `-> list[int]`, and `split` breaks it."), ["-> list[int]"]);
    for argument in
        ["It raises \"no such share here\".", "The docs say \"none\".", "The docs cover `f(\"one two three\")`."]
    {
        assert_eq!(cited(argument), [""; 0], "{argument}");
    }
}

#[test]
fn a_test_that_does_not_run_the_real_code_is_named() {
    let stand_in = |code: &str| {
        let target = Some("`ledger.Bill.split`".into());
        Claim { target, property_test: Some(code.into()), ..Claim::default() }.stand_in()
    };
    assert_eq!(stand_in("def split(cents):\n    return []\nassert split(1)"), Some(StandIn::Copy));
    assert_eq!(stand_in("with patch.object(Bill, 'split'):\n    pass"), Some(StandIn::MockedTarget));
    assert_eq!(stand_in("with patch(\"ledger.Bill.split\"):\n    pass"), Some(StandIn::MockedTarget));
    assert_eq!(stand_in("Bill.split(Mock())"), Some(StandIn::Mocks));
    assert_eq!(stand_in("class Own(Bill):\n    def split(self): pass\ndef test_split(): dispatch(Own())"), None);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_gives_a_few_quotes_of_its_own_words(text in "(docs |\"|“|”|`|\"\"\"|\n> |\n# |\n|é{1,90} |word ){0,60}") {
        let quotes = cited(&text);
        prop_assert!(quotes.len() <= 8 && quotes.iter().flat_map(|it| it.split(' ')).all(|word| text.contains(word)));
    }
}
