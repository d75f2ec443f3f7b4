import { sha256Url } from "../../../core/internal/crypto.ts"

export const STYLE = `
:root{color-scheme:light dark;--page:#f6f8fa;--card:#fff;--line:#d1d9e0;--edge:#818b98;--text:#1f2328;--muted:#59636e;--link:#0860ca;
--good:#116329;--good-bg:#dafbe1;--warn:#7d4e00;--warn-bg:#fff8c5;--bad:#b4232c;--bad-bg:#ffebe9;--info:#0550ae;--info-bg:#ddf4ff;--plain-bg:#eff2f5;--go:#1a7f37}
@media(prefers-color-scheme:dark){:root{--page:#0d1117;--card:#151b23;--line:#3d444d;--edge:#6e7781;--text:#f0f6fc;--muted:#a2aab4;--link:#6cb6ff;
--good:#6bdd7c;--good-bg:#12301d;--warn:#e9c46a;--warn-bg:#33280f;--bad:#ff9891;--bad-bg:#3c181b;--info:#8cc8ff;--info-bg:#122842;--plain-bg:#252c35;--go:#207f35}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--text);font:15px/1.5 system-ui,-apple-system,"Segoe UI","Noto Sans",sans-serif;overflow-wrap:anywhere}
h1,h2,h3,p,ul,ol,dl,dd,blockquote{margin:0;padding:0}ul,ol{list-style:none}
h1{font-size:1.6rem;line-height:1.25;font-weight:600}h2{font-size:1rem;font-weight:600}h3{font-size:.85rem;color:var(--muted);font-weight:600}
a{color:var(--link)}:focus-visible{outline:2px solid var(--link);outline-offset:2px}
.top{background:var(--card);border-bottom:1px solid var(--line)}
.top>div,main{max-width:66rem;margin:auto;padding:.75rem 1rem}
.top>div,.title,.actions,.head{display:flex;flex-wrap:wrap;gap:.5rem .75rem;align-items:center}
.top>div,.head{justify-content:space-between}.brand{font-weight:600;color:var(--text);text-decoration:none}
main{padding-block:1.5rem 3rem}main,.stack,.body{display:grid;gap:1rem;grid-template-columns:minmax(0,1fr);align-content:start}
.tight{display:grid;gap:.35rem;grid-template-columns:minmax(0,1fr)}
.columns{display:grid;gap:1rem;grid-template-columns:minmax(0,1fr);align-items:start}
@media(min-width:52rem){.columns{grid-template-columns:minmax(0,1fr) 19rem}}
.card{background:var(--card);border:1px solid var(--line);border-radius:8px}
.head{padding:.65rem 1rem;border-bottom:1px solid var(--line)}.body{padding:1rem}
.muted,.hint{color:var(--muted)}.hint,.small{font-size:.85rem}.hint{display:block;font-weight:400}
.badge{display:inline-block;padding:.1rem .65rem;border-radius:1rem;font-size:.85rem;font-weight:600;white-space:nowrap;background:var(--plain-bg);color:var(--muted)}
.notice{padding:.75rem 1rem;border:1px solid;border-radius:8px}.notice a{color:inherit}
.good{color:var(--good);background:var(--good-bg)}.warn{color:var(--warn);background:var(--warn-bg)}
.bad{color:var(--bad);background:var(--bad-bg)}.info{color:var(--info);background:var(--info-bg)}
.rows>li{display:flex;flex-wrap:wrap;gap:.25rem 1rem;justify-content:space-between;align-items:center;padding:.75rem 1rem}
.rows>li+li,.more{border-top:1px solid var(--line)}.rows>li>div:first-child{flex:1 1 18rem;min-width:0}
.rows a{font-weight:600;text-decoration:none}.rows a:hover{text-decoration:underline}
@media(min-width:40rem){.side{text-align:end}}
.more{padding:.65rem 1rem}.empty{padding:2.5rem 1rem;text-align:center}
.fields>div{display:grid;gap:.1rem 1rem;grid-template-columns:minmax(0,1fr);padding:.6rem 1rem}.fields>div+div{border-top:1px solid var(--line)}
@media(min-width:36rem){.fields>div{grid-template-columns:9rem minmax(0,1fr)}}
dt{font-weight:600}.nested{border-inline-start:2px solid var(--line);padding-inline-start:.7rem;display:grid;gap:.3rem;grid-template-columns:minmax(0,1fr)}
.nested>div{display:flex;flex-wrap:wrap;gap:0 .6rem}.nested dt{color:var(--muted)}.nested dd{min-width:0}.nested dd:has(.nested){flex-basis:100%}
bdi{white-space:pre-wrap}dd,blockquote,.rows>li,.history>li{overflow:clip;overflow-clip-margin:4px}
.string{display:inline-block;max-width:100%;padding:0 .35rem;border-radius:4px;background:var(--plain-bg)}
.string>bdi{unicode-bidi:plaintext}.quote{color:var(--muted);user-select:none}
code,.mark{font:.9rem/1.6 ui-monospace,SFMono-Regular,Menlo,Consolas,monospace}.scalar{color:var(--info);font-weight:600}
.mark{font-size:.75rem;padding:0 .2rem;margin:0 .1rem;border:1px solid;border-radius:4px;color:var(--bad);background:var(--bad-bg);white-space:nowrap;unicode-bidi:isolate;direction:ltr}
.none{color:var(--muted);font-style:italic}
blockquote{border-inline-start:3px solid var(--line);padding-inline-start:.75rem}
progress{width:100%;height:.5rem;border:0;border-radius:1rem;overflow:hidden;appearance:none;background:var(--plain-bg)}
progress::-webkit-progress-bar{background:var(--plain-bg)}progress::-webkit-progress-value{background:var(--go)}progress::-moz-progress-bar{background:var(--go)}
.tick{color:var(--good);font-weight:700}
.history>li{padding:.5rem 0 .5rem 1.25rem;background:radial-gradient(circle at .3rem 1.25rem,var(--edge) .2rem,transparent .25rem)}.history{padding:.5rem 1rem}
label{font-weight:600}textarea,input,select{font:inherit;width:100%;padding:.45rem .65rem;color:inherit;background:var(--page);border:1px solid var(--edge);border-radius:6px}
textarea{resize:vertical}[aria-invalid=true]{border-color:var(--bad);outline:1px solid var(--bad)}.error{color:var(--bad);font-weight:600}
button,.button{font:inherit;font-weight:600;padding:.55rem 1.1rem;border:1px solid var(--edge);border-radius:6px;background:var(--card);color:var(--text);cursor:pointer;text-decoration:none}
button:hover,.button:hover{filter:brightness(.94)}.primary{background:var(--go);border-color:var(--go);color:#fff}.danger{color:var(--bad)}
summary{cursor:pointer;color:var(--muted);padding:.25rem 0}
`

/** As the content security policy names it. */
export const STYLE_HASH = `sha256-${Buffer.from(sha256Url(STYLE), "base64url").toString("base64")}`
