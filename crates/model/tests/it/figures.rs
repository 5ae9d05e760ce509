use casebook_model::{
    money::Usd,
    reports::figures::{Figures, RunFigures},
    text::thousands,
};
use proptest::{collection::vec, option, prelude::*};

fn runs(costs: &[Option<i64>]) -> Vec<RunFigures> {
    costs.iter().map(|cost| RunFigures { cost_usd: cost.map(Usd::from_nanos), ..RunFigures::default() }).collect()
}

#[test]
fn money_is_shown_in_cents_and_never_as_nothing() {
    let shown = |dollars| Usd::from_dollars(dollars).unwrap().to_string();
    assert_eq!([shown(5474.195), shown(0.0), shown(0.004), shown(0.995)], ["$5,474.20", "$0.00", "<$0.01", "$1.00"]);
    assert!([-0.01, f64::NAN, f64::INFINITY].into_iter().all(|dollars| Usd::from_dollars(dollars).is_err()));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn cost_is_the_exact_sum_of_what_is_known(costs in vec(option::of(0..10_i64.pow(13)), 0..30)) {
        let figures = Figures::of(runs(&costs).into_iter().map(Into::into).sum(), &[]);
        let known: Vec<i64> = costs.iter().flatten().copied().collect();
        prop_assert_eq!(figures.cost_usd.map(Usd::nanos), (!known.is_empty()).then(|| known.iter().sum()));
        prop_assert_eq!(figures.runs_without_cost as usize, costs.len() - known.len());
        prop_assert_eq!((figures.tokens, figures.cases.total(), figures.agent_hours), (None, None, None));
    }

    #[test]
    fn the_median_has_half_the_runs_on_each_side(costs in vec(0..1000_i64, 1..30)) {
        let median = casebook_model::sums::quantile(&mut costs.clone(), 0.5).unwrap();
        prop_assert!(costs.iter().filter(|&&cost| cost <= median).count() * 2 >= costs.len());
        prop_assert!(costs.iter().filter(|&&cost| cost >= median).count() * 2 >= costs.len());
    }

    #[test]
    fn money_survives_json(nanos in 0..10_i64.pow(15)) {
        let money = Usd::from_nanos(nanos);
        prop_assert_eq!(serde_json::from_str::<Usd>(&serde_json::to_string(&money).unwrap()).unwrap(), money);
    }

    #[test]
    fn thousands_only_adds_commas(number: i64) {
        let text = thousands(number);
        prop_assert_eq!(text.replace(',', ""), number.to_string());
        prop_assert!(text.split(',').skip(1).all(|group| group.len() == 3));
    }
}
