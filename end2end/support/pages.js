/** One address for each kind of page, given a repo and a finding in it. */
export function everyPage({ repo, id, run }) {
  return {
    overview: "/",
    repo: `/repos/${repo}`,
    queue: "/queue",
    "queue-finding": `/queue?stage=any&finding=${id}`,
    "queue-empty": "/queue?q=nosuchwordanywhere",
    "queue-fault": "/queue?q=colour:red",
    finding: `/findings/${id}`,
    report: "/report",
    sheet: "/report/sheet",
    comparison: "/report?versus=campaign:Sample",
    runs: "/runs",
    run: `/runs/${run}`,
    properties: "/properties",
    property: "/properties/1",
    prices: "/prices",
    activity: "/activity",
    import: "/import",
    members: "/members",
    tokens: "/tokens",
    account: "/account",
    missing: "/findings/999999",
  };
}
