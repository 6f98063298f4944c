require('./h');
exports.apply = () => {};
