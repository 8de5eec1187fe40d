exports.adminLogin = async (page) => {
  await page.evaluate(() => (localStorage.user = "ada"));
  await page.reload();
};
