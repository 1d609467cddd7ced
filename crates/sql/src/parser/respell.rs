//! Rewrites the spellings that sqlparser lacks into those it has.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Parsing, is_word, keyword, unsupported};

const VERBS: [Keyword; 9] = [
    Keyword::SELECT,
    Keyword::INSERT,
    Keyword::REPLACE,
    Keyword::UPDATE,
    Keyword::DELETE,
    Keyword::MERGE,
    Keyword::CREATE,
    Keyword::ALTER,
    Keyword::SET,
];

pub fn respell(tokens: &mut Vec<TokenWithSpan>) -> Parsing<()> {
    quoted_names(tokens);
    grouping_words(tokens);
    let Some(verb) = outside_brackets(tokens).find(|at| VERBS.contains(&keyword(&tokens[*at].token))) else {
        return Ok(());
    };
    let respell = match keyword(&tokens[verb].token) {
        Keyword::UPDATE => update,
        Keyword::DELETE => delete,
        Keyword::CREATE | Keyword::ALTER => definition,
        _ => return Ok(()),
    };
    let hints = tokens[verb + 1..].iter().take_while(|token| matches!(token.token, Token::Whitespace(_))).count();
    let mut rest = tokens.split_off(verb + 1 + hints);
    let is_modifier = |token: &&TokenWithSpan| is_word(&token.token, "LOW_PRIORITY") || is_word(&token.token, "QUICK");
    let modifiers = rest.iter().take_while(is_modifier).count();
    rest.drain(..modifiers);
    tokens.extend(respell(rest)?);
    Ok(())
}

/// Text in double quotes is a name, as in Oracle mode, where a period touches it, and throughout a view whose own name
/// is quoted so.
fn quoted_names(tokens: &mut [TokenWithSpan]) {
    let mut all_are_names = false;
    for at in 1..tokens.len() - 1 {
        let Token::DoubleQuotedString(name) = &tokens[at].token else { continue };
        all_are_names |= is_word(&tokens[at - 1].token, "VIEW") && keyword(&tokens[0].token) == Keyword::CREATE;
        if all_are_names || tokens[at - 1].token == Token::Period || tokens[at + 1].token == Token::Period {
            tokens[at].token = Token::make_word(name, Some('`'));
        }
    }
}

/// CUBE and ROLLUP are plain names unless a bracket follows them or WITH stands before them.
fn grouping_words(tokens: &mut [TokenWithSpan]) {
    for at in 1..tokens.len() - 1 {
        let is_clause = keyword(&tokens[at - 1].token) == Keyword::WITH || tokens[at + 1].token == Token::LParen;
        if let Token::Word(word) = &mut tokens[at].token
            && matches!(word.keyword, Keyword::CUBE | Keyword::ROLLUP)
            && !is_clause
        {
            word.keyword = Keyword::NoKeyword;
        }
    }
}

/// `IGNORE` becomes `OR IGNORE`, and `a, b` becomes `a CROSS JOIN b`.
fn update(tokens: Vec<TokenWithSpan>) -> Parsing<Vec<TokenWithSpan>> {
    let targets = outside_brackets(&tokens).take_while(|at| keyword(&tokens[*at].token) != Keyword::SET);
    let commas: Vec<usize> = targets.filter(|at| tokens[*at].token == Token::Comma).collect();
    let mut respelt = Vec::new();
    for (at, token) in tokens.into_iter().enumerate() {
        if at == 0 && keyword(&token.token) == Keyword::IGNORE {
            respelt.extend([added("OR", &token), token]);
        } else if commas.binary_search(&at).is_ok() {
            respelt.extend([added("CROSS", &token), added("JOIN", &token)]);
        } else {
            respelt.push(token);
        }
    }
    Ok(respelt)
}

/// Oracle's `DELETE t` gets its FROM, and a target `t.*` becomes `t`.
fn delete(mut tokens: Vec<TokenWithSpan>) -> Parsing<Vec<TokenWithSpan>> {
    if keyword(&tokens[0].token) == Keyword::IGNORE {
        return Err(unsupported(tokens[0].span.start, "DELETE IGNORE"));
    }
    let condition = outside_brackets(&tokens).find(|at| keyword(&tokens[*at].token) == Keyword::WHERE);
    let head: Vec<usize> = outside_brackets(&tokens[..condition.unwrap_or(tokens.len())]).collect();
    let has_from = head.iter().any(|at| keyword(&tokens[*at].token) == Keyword::FROM);
    let is_star = |at: &usize| tokens[*at].token == Token::Period && tokens[at + 1].token == Token::Mul;
    let stars: Vec<usize> = head.into_iter().filter(is_star).flat_map(|at| [at, at + 1]).collect();
    let mut positions = 0..;
    tokens.retain(|_| positions.next().is_some_and(|at| stars.binary_search(&at).is_err()));
    if !has_from {
        tokens.insert(0, added("FROM", &tokens[0]));
    }
    Ok(tokens)
}

/// Oracle's `NUMBER(*, 2)` has the most digits that there are, and its WITH LOCAL TIME ZONE loses the LOCAL.
fn definition(mut tokens: Vec<TokenWithSpan>) -> Parsing<Vec<TokenWithSpan>> {
    let mut dropped = Vec::new();
    for at in 0..tokens.len() {
        let follows = |back: usize, word: &str| at >= back && is_word(&tokens[at - back].token, word);
        match &tokens[at].token {
            Token::Mul if follows(2, "NUMBER") && tokens[at - 1].token == Token::LParen => {
                tokens[at].token = Token::Number("38".into(), false);
            }
            _ if follows(2, "WITH") && follows(1, "LOCAL") && follows(0, "TIME") => dropped.push(at - 1),
            _ => {}
        }
    }
    Ok(tokens.into_iter().enumerate().filter(|(at, _)| dropped.binary_search(at).is_err()).map(|(_, it)| it).collect())
}

fn added(word: &str, place: &TokenWithSpan) -> TokenWithSpan {
    TokenWithSpan::new(Token::make_keyword(word), place.span)
}

fn outside_brackets(tokens: &[TokenWithSpan]) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    (0..tokens.len()).filter(move |at| {
        match tokens[*at].token {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    })
}
