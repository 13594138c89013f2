/** The site writes this module. So the publisher's key comes with the page's own code, and not from the set's server. */
declare const settings: import("../../dist/browser.js").ClientOptions;
export default settings;
