//! The picture that the `hitscan` example writes.

/// Where the target was, in metres along the range, for one shot.
pub struct Shot {
    pub drawn: f32,
    pub actual: f32,
    pub rewound: f32,
    pub hit: bool,
}

const DRAWN: &str = r##"r="18" fill="#9cc4f5""##;
const ACTUAL: &str = r##"r="18" fill="#c9c9c9""##;
const REWOUND: &str = r##"r="21" fill="none" stroke="#d9730d" stroke-width="3""##;

pub fn picture(runs: &[(&'static str, Vec<Shot>)]) -> String {
    let circle = |x: f32, y: f32, style: &str| format!(r#"<circle cx="{x:.1}" cy="{y}" {style}/>"#);
    let text = |x: f32, y: f32, text: &str| format!(r#"<text x="{x:.1}" y="{y}">{text}</text>"#);
    let mut parts = Vec::new();
    for (x, style, label) in [
        (40.0, DRAWN, "drawn on the client"),
        (270.0, ACTUAL, "on the server when the shot ran"),
        (600.0, REWOUND, "rewound to"),
    ] {
        parts.extend([circle(x, 36.0, style), text(x + 30.0, 41.0, label)]);
    }
    for (y, (title, shots)) in [150.0, 290.0].into_iter().zip(runs) {
        parts.push(text(20.0, y - 50.0, title));
        for (line, shot) in [70.0, 290.0, 510.0, 730.0].into_iter().zip(shots) {
            let x = |metres: f32| line + (metres - shot.drawn) * 45.0;
            parts.extend([
                circle(x(shot.actual), y, ACTUAL),
                circle(line, y, DRAWN),
                circle(x(shot.rewound), y, REWOUND),
            ]);
            parts.push(format!(r#"<path d="M{line} {}v70" stroke="black"/>"#, y - 35.0));
            parts.push(text(line - 12.0, y + 55.0, if shot.hit { "hit" } else { "miss" }));
        }
    }
    let frame = r#"xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 370" font-family="sans-serif" font-size="16""#;
    format!("<svg {frame}>\n<rect width=\"920\" height=\"370\" fill=\"white\"/>\n{}\n</svg>\n", parts.join("\n"))
}
