//! MySQL's grammar with MySQL's operator precedence, which sqlparser's own dialect does not follow.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use sqlparser::dialect::{Dialect, MySqlDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::keyword;

const MYSQL: MySqlDialect = MySqlDialect {};
const SHIFT_PRECEDENCE: u8 = 26;

#[derive(Debug)]
pub struct OceanBaseSyntax {
    /// The furthest token that an expression or alias was tried at. When a subquery or CASE holds an error, sqlparser
    /// backs out, tries another reading and reports where that one failed, which may be many lines earlier.
    pub furthest: Cell<usize>,
    /// sqlparser would take any word after an INSERT's target for its alias, SET and VALUE too.
    insert_has_alias: bool,
}

impl OceanBaseSyntax {
    pub fn for_tokens(tokens: &[TokenWithSpan]) -> Self {
        use Keyword::{BY, DEFAULT, INTO, OVERRIDING, PARTITION, SELECT, SET, TABLE, VALUE, VALUES, WITH};
        let mut target = tokens.iter().map(|token| &token.token).skip_while(|token| keyword(token) != INTO).skip(2);
        let mut next = target.next();
        while next == Some(&Token::Period) {
            next = target.nth(1);
        }
        let clauses = [BY, DEFAULT, OVERRIDING, PARTITION, SELECT, SET, TABLE, VALUE, VALUES, WITH];
        let insert_has_alias = matches!(next, Some(Token::Word(word)) if !clauses.contains(&word.keyword));
        Self { furthest: Cell::new(0), insert_has_alias }
    }

    fn reach(&self, parser: &Parser) {
        self.furthest.set(self.furthest.get().max(parser.index()));
    }
}

macro_rules! as_in_mysql {
    ($($switch:ident),* $(,)?) => {
        $(fn $switch(&self) -> bool { MYSQL.$switch() })*
    };
}

impl Dialect for OceanBaseSyntax {
    fn dialect(&self) -> TypeId {
        MYSQL.dialect()
    }

    as_in_mysql!(
        require_interval_qualifier,
        supports_binary_kw_as_cast,
        supports_bitwise_shift_operators,
        supports_comment_optimizer_hint,
        supports_cross_join_constraint,
        supports_data_type_signed_suffix,
        supports_data_type_zerofill_suffix,
        supports_group_by_with_modifier,
        supports_insert_set,
        supports_left_associative_joins_without_parens,
        supports_limit_comma,
        supports_match_against,
        supports_select_modifiers,
        supports_singular_value_keyword,
        supports_string_literal_concatenation,
        supports_table_hints,
        supports_table_partitions,
        supports_update_order_by,
    );

    fn supports_parens_around_table_factor(&self) -> bool {
        true
    }

    fn supports_insert_table_alias(&self) -> bool {
        self.insert_has_alias
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_window_function_null_treatment_arg(&self) -> bool {
        true
    }

    fn supports_outer_join_operator(&self) -> bool {
        true
    }

    fn allow_extract_custom(&self) -> bool {
        true
    }

    fn supports_connect_by(&self) -> bool {
        true
    }

    fn supports_string_literal_table_alias(&self, explicit: bool) -> bool {
        MYSQL.supports_string_literal_table_alias(explicit)
    }

    fn is_identifier_start(&self, c: char) -> bool {
        MYSQL.is_identifier_start(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        MYSQL.is_identifier_part(c)
    }

    fn is_table_factor_alias(&self, explicit: bool, keyword: &Keyword, parser: &mut Parser) -> bool {
        self.reach(parser);
        MYSQL.is_table_factor_alias(explicit, keyword, parser)
    }

    fn is_select_item_alias(&self, explicit: bool, keyword: &Keyword, parser: &mut Parser) -> bool {
        *keyword != Keyword::ON && MYSQL.is_select_item_alias(explicit, keyword, parser)
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Xor => 7,
            Precedence::Is => MYSQL.prec_value(Precedence::Eq),
            Precedence::Between | Precedence::Like => 21,
            Precedence::Pipe => 23,
            Precedence::Ampersand => 24,
            Precedence::Caret => 45,
            other => MYSQL.prec_value(other),
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        self.reach(parser);
        Some(Ok(match &parser.peek_token_ref().token {
            Token::Comma | Token::RParen => self.prec_unknown(),
            Token::ShiftLeft | Token::ShiftRight => SHIFT_PRECEDENCE,
            // It takes only the variable on its left, and everything on its right.
            Token::Assignment => self.prec_value(Precedence::DoubleColon),
            Token::Word(word) if word.keyword == Keyword::MOD => self.prec_value(Precedence::MulDivModOp),
            _ => return None,
        }))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        self.reach(parser);
        // A short cut for the bulk of a dump: sqlparser would first try to read each value as a type's name.
        if matches!(parser.peek_token_ref().token, Token::Number(..) | Token::SingleQuotedString(_)) {
            return Some(parser.parse_value().map(Expr::Value));
        }
        parser.consume_token(&Token::ExclamationMark).then(|| {
            let operand = parser.parse_subexpr(self.prec_value(Precedence::Caret))?;
            Ok(Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(operand) })
        })
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Result<Expr, ParserError>> {
        let (operator, right_precedence) = match &parser.peek_token_ref().token {
            Token::Assignment => (BinaryOperator::Assignment, self.prec_unknown()),
            Token::Word(word) => match word.keyword {
                Keyword::AND => return Some(connected(parser, left, Keyword::AND, &BinaryOperator::And, precedence)),
                Keyword::OR => return Some(connected(parser, left, Keyword::OR, &BinaryOperator::Or, precedence)),
                Keyword::MOD => (BinaryOperator::Modulo, precedence),
                _ => return MYSQL.parse_infix(parser, left, precedence),
            },
            _ => return None,
        };
        parser.advance_token();
        Some(parser.parse_subexpr(right_precedence).map(|right| binary(left.clone(), operator, right)))
    }
}

/// A whole run of ANDs or ORs as a balanced tree, so that thousands of conditions make no deep recursion later.
fn connected(
    parser: &mut Parser,
    first: &Expr,
    keyword: Keyword,
    operator: &BinaryOperator,
    precedence: u8,
) -> Result<Expr, ParserError> {
    let mut operands = vec![first.clone()];
    while parser.parse_keyword(keyword) {
        operands.push(parser.parse_subexpr(precedence)?);
    }
    Ok(balanced(operands, operator))
}

fn balanced(mut operands: Vec<Expr>, operator: &BinaryOperator) -> Expr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    binary(balanced(operands, operator), operator.clone(), balanced(right, operator))
}

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}
